// One turn of the filter suite for Boost.Bloom. The method is described in ../../filter.go.
//
//	boost SUBFILTER KEYS SAMPLE

#include <algorithm>
#include <boost/bloom.hpp>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>

namespace {

using std::uint64_t;

constexpr uint64_t chunk_keys = 1000;
constexpr uint64_t absent = 1ull << 40;  // keys from this number on are never added

char text[chunk_keys][16];
std::string_view keys[chunk_keys];
bool answers[chunk_keys];

// Makes the keys from number first on: each is SplitMix64 of its number, in hex.
[[gnu::noipa]] void generate(uint64_t first) {
  for (uint64_t i = 0; i < chunk_keys; i++) {
    uint64_t x = (first + i) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    x ^= x >> 31;
    for (int digit = 0; digit < 16; digit++) text[i][digit] = "0123456789abcdef"[x >> (60 - 4 * digit) & 15];
    keys[i] = {text[i], 16};
  }
}

uint64_t positives() { return std::count(answers, answers + chunk_keys, true); }

template <class Filter>
struct Library {
  Filter filter;

  [[gnu::noipa, gnu::flatten]] void add_many() { filter.insert(keys, keys + chunk_keys); }
  [[gnu::noipa, gnu::flatten]] void has_many() {
    bool* answer = answers;
    filter.may_contain(keys, keys + chunk_keys, [&answer](std::string_view, bool maybe) { *answer++ = maybe; });
  }
  [[gnu::noipa, gnu::flatten]] void add() {
    for (auto key : keys) filter.insert(key);
  }
  [[gnu::noipa, gnu::flatten]] void has() {
    for (uint64_t i = 0; i < chunk_keys; i++) answers[i] = filter.may_contain(keys[i]);
  }

  void load(uint64_t first, uint64_t end) {
    for (uint64_t i = first; i < end; i += chunk_keys) {
      generate(i);
      add_many();
    }
  }
  double clock(void (Library::*call)(), uint64_t first) {
    generate(first);
    auto start = std::chrono::steady_clock::now();
    (this->*call)();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
};

template <class Subfilter, std::size_t Stride = 0>
int turn(uint64_t n, uint64_t sample) {
  using Filter = boost::bloom::filter<std::string_view, 1, Subfilter, Stride>;
  using L = Library<Filter>;
  const uint64_t window = std::min(sample, n / 2) / chunk_keys * chunk_keys;
  double batch_add = 0, single_add = 0, batch_lookup = 0, single_lookup = 0, bits = 0;
  uint64_t done = 0, found = 0;
  for (; done < sample; done += window) {
    L lib{Filter(n, 0.01)};
    bits = lib.filter.capacity();

    const uint64_t first = (n - 2 * window) / 2 / chunk_keys * chunk_keys;
    lib.load(0, first);
    for (uint64_t i = first; i < first + 2 * window; i += 2 * chunk_keys) {
      batch_add += lib.clock(&L::add_many, i);
      single_add += lib.clock(&L::add, i + chunk_keys);
    }
    lib.load(first + 2 * window, n);

    for (uint64_t i = absent + 2 * done; i < absent + 2 * (done + window); i += 2 * chunk_keys) {
      batch_lookup += lib.clock(&L::has_many, i);
      found += positives();
      single_lookup += lib.clock(&L::has, i + chunk_keys);
      found += positives();
    }
    generate(first);
    lib.has_many();
    if (positives() != chunk_keys) {
      std::fputs("a key that was added is absent\n", stderr);
      return 1;
    }
  }
  std::printf(R"({"batch add": %f, "single add": %f, "batch lookup": %f, "single lookup": %f, "bits a key": %f, "rate": %f})",
              batch_add / done, single_add / done, batch_lookup / done, single_lookup / done, bits / n, 50.0 * found / done);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  using namespace boost::bloom;
  const std::map<std::string, int (*)(uint64_t, uint64_t)> subfilters = {
      {"fast_multiblock32<5>", turn<fast_multiblock32<5>>},
      {"fast_multiblock32<8>", turn<fast_multiblock32<8>>},
      {"fast_multiblock64<8>", turn<fast_multiblock64<8>>},
      {"multiblock<uint64_t,5>", turn<multiblock<uint64_t, 5>>},
      {"block<uint64_t,4>", turn<block<uint64_t, 4>>},
      {"block<uint64_t,5>", turn<block<uint64_t, 5>>},
  };
  if (argc != 4 || !subfilters.count(argv[1])) {
    std::fputs("usage: boost SUBFILTER KEYS SAMPLE\n", stderr);
    return 2;
  }
  return subfilters.at(argv[1])(std::stoull(argv[2]), std::stoull(argv[3]));
}
