// The least that a batch lookup can cost: reading one prefetched random cache line, with no
// hashing, from a table as large as a 1% filter. It is the better of prefetching into L1 and L2.
//
//	floor KEYS SAMPLE

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

using std::uint64_t;

struct alignas(64) Line {
  uint64_t word = 1;
};

// Nanoseconds a line, with prefetches of the given locality.
template <int locality>
double measure(const std::vector<Line>& table, uint64_t sample, uint64_t& total) {
  constexpr uint64_t chunk = 1000, ahead = 64;
  std::mt19937_64 random(locality);
  std::vector<const Line*> lines(chunk);
  std::chrono::duration<double, std::nano> spent{};
  uint64_t sum = 0;  // apart from total, which would be stored for every line
  for (uint64_t done = 0; done < sample; done += chunk) {
    for (auto& line : lines) line = &table[random() % table.size()];
    const auto start = std::chrono::steady_clock::now();
    for (uint64_t i = 0; i < ahead; i++) __builtin_prefetch(lines[i], 0, locality);
    for (uint64_t i = 0; i < chunk; i++) {
      if (i + ahead < chunk) __builtin_prefetch(lines[i + ahead], 0, locality);
      sum += lines[i]->word;
    }
    spent += std::chrono::steady_clock::now() - start;
  }
  total += sum;
  return spent.count() / sample;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: floor KEYS SAMPLE\n", stderr);
    return 2;
  }
  const uint64_t n = std::stoull(argv[1]), sample = std::stoull(argv[2]);
  const std::vector<Line> table(n * 10.1 / 512);
  uint64_t sum = 0;
  std::printf(R"({"batch lookup": %f})", std::min(measure<3>(table, sample, sum), measure<2>(table, sample, sum)));
  return sum != 2 * sample;  // uses the sum, so that the reads stay
}
