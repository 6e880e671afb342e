// One turn of the filter suite for Boost.Bloom. The method is described in ../../filter.go.
//
//	boost measure|tryout 'SUBFILTER HASH' RATE KEYS FILLINGS BATCHES FILE...
//
// A tryout skips the untimed filling: no subfilter here branches on the bits that it finds.

#define XXH_INLINE_ALL
#include <ankerl/unordered_dense.h>
#include <xxhash.h>

#include <algorithm>
#include <boost/bloom.hpp>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

using std::string_view;
using std::uint64_t;

constexpr uint64_t chunk_keys = 1000;

uint64_t integers[chunk_keys * 256 / 8];  // a batch's bytes
string_view strings[chunk_keys];
bool answers[chunk_keys];

void require(bool holds, const char* problem) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", problem);
  std::exit(1);
}

// Points the strings at the bytes, and gives their length in all.
size_t cut(const std::vector<unsigned char>& lengths) {
  size_t end = 0;
  for (uint64_t i = 0; i < chunk_keys; end += lengths[i++]) strings[i] = {reinterpret_cast<char*>(integers) + end, lengths[i]};
  return end;
}

void read(std::FILE* file) {
  static std::vector<unsigned char> lengths(chunk_keys);
  require(file && std::fread(lengths.data(), chunk_keys, 1, file) && std::fread(integers, cut(lengths), 1, file), "cannot read the keys");
}

double positives() { return std::count(answers, answers + chunk_keys, true); }

struct XXH3 {
  using is_avalanching = std::true_type;
  size_t operator()(string_view key) const { return XXH3_64bits(key.data(), key.size()); }
  size_t operator()(uint64_t key) const { return XXH3_64bits(&key, sizeof key); }
};

struct Wyhash {
  using is_avalanching = std::true_type;
  template <class Key>
  size_t operator()(Key key) const { return ankerl::unordered_dense::hash<Key>{}(key); }
};

// Each call takes the whole batch, so that the filter's own calls are inlined.
struct Library {
  virtual ~Library() = default;
  virtual void add_many() = 0;
  virtual void has_many() = 0;
  virtual void add() = 0;
  virtual void has() = 0;
  virtual double bits() = 0;

  void load(uint64_t keys) {
    static uint64_t state;  // of SplitMix64
    cut(std::vector<unsigned char>(chunk_keys, 8));
    for (uint64_t done = 0; done < keys; done += chunk_keys) {
      std::generate_n(integers, chunk_keys, [] {
        uint64_t x = state += 0x9e3779b97f4a7c15;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
        x = (x ^ x >> 27) * 0x94d049bb133111eb;
        return x ^ x >> 31;
      });
      add_many();
    }
  }
};

template <class Key, Key* keys, class Subfilter, class Hash>
struct Boost final : Library {
  boost::bloom::filter<Key, 1, Subfilter, 0, Hash> filter;

  Boost(uint64_t n, double rate) : filter(n, rate) {}
  static Library* make(uint64_t n, double rate) { return new Boost(n, rate); }

  [[gnu::flatten]] void add_many() override { filter.insert(keys, keys + chunk_keys); }
  [[gnu::flatten]] void has_many() override {
    bool* answer = answers;
    filter.may_contain(keys, keys + chunk_keys, [&answer](Key, bool maybe) { *answer++ = maybe; });
  }
  [[gnu::flatten]] void add() override {
    for (uint64_t i = 0; i < chunk_keys; i++) filter.insert(keys[i]);
  }
  [[gnu::flatten]] void has() override {
    for (uint64_t i = 0; i < chunk_keys; i++) answers[i] = filter.may_contain(keys[i]);
  }
  double bits() override { return filter.capacity(); }
};

using Setups = std::map<std::string, Library* (*)(uint64_t, double)>;

template <class Key, Key* keys>
Setups setups() {
  using namespace boost::bloom;
  Setups all;
  auto enter = [&all](std::string name, auto subfilter) {
    all[name + " boost::hash"] = Boost<Key, keys, decltype(subfilter), boost::hash<Key>>::make;
    all[name + " XXH3"] = Boost<Key, keys, decltype(subfilter), XXH3>::make;
    all[name + " wyhash"] = Boost<Key, keys, decltype(subfilter), Wyhash>::make;
  };
  enter("fast_multiblock32<5>", fast_multiblock32<5>{});
  enter("fast_multiblock32<8>", fast_multiblock32<8>{});
  enter("fast_multiblock32<16>", fast_multiblock32<16>{});
  enter("fast_multiblock64<8>", fast_multiblock64<8>{});
  enter("multiblock<uint64_t,5>", multiblock<uint64_t, 5>{});
  enter("block<uint64_t,4>", block<uint64_t, 4>{});
  enter("block<uint64_t,5>", block<uint64_t, 5>{});
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  require(argc >= 8, "usage: boost measure|tryout 'SUBFILTER HASH' RATE KEYS FILLINGS BATCHES FILE...");
  const uint64_t n = std::stoull(argv[4]), fillings = std::stoull(argv[5]), batches = std::stoull(argv[6]);
  std::map<std::string, std::FILE*> files;
  for (int i = 7; i < argc; i++) files[std::strrchr(argv[i], '/') + 1] = std::fopen(argv[i], "rb");
  const auto make = (files.count("integer") ? setups<uint64_t, integers>() : setups<string_view, strings>()).at(argv[2]);
  const uint64_t untimed = argv[1] == string_view("tryout") ? 0 : n / 2 - files.size() * batches * chunk_keys;
  const double timed = fillings * batches * chunk_keys;

  std::map<std::string, double> figures;
  for (uint64_t filling = 0; filling < fillings; filling++) {
    const std::unique_ptr<Library> lib(make(n, std::stod(argv[3])));
    auto clock = [&](const std::string& shape, const char* operation, void (Library::*call)()) {
      read(files[shape]);
      const auto start = std::chrono::steady_clock::now();
      (*lib.*call)();
      const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
      figures[shape + operation] += spent.count() / timed;
    };
    lib->load(untimed);
    for (uint64_t batch = 0; batch < batches; batch++) {
      for (const auto& [shape, _] : files) {
        clock(shape, "/batch add", &Library::add_many);
        clock(shape, "/single add", &Library::add);
      }
    }
    lib->has_many();
    require(positives() == chunk_keys, "a key that was added is absent");
    lib->load(untimed);
    for (uint64_t batch = 0; batch < batches; batch++) {
      for (const auto& [shape, _] : files) {
        clock(shape, "/batch lookup", &Library::has_many);
        figures[shape + "/rate"] += 50 * positives() / timed;
        clock(shape, "/single lookup", &Library::has);
        figures[shape + "/rate"] += 50 * positives() / timed;
        figures[shape + "/bits a key"] = lib->bits() / n;
      }
    }
  }
  char before = '{';
  for (const auto& [name, value] : figures) std::printf("%c\"%s\": %f", std::exchange(before, ','), name.c_str(), value);
  std::puts("}");
}
