#include "agent/benchmarks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/log.h"
#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

constexpr int kRounds = 3;
constexpr Microseconds kRound{3000};
constexpr int kSteps = 20'000;
constexpr unsigned kIndexShift = 54;

Microseconds cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return Seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// `burst` says how much it has done. Gives the best rate in a microsecond, to two figures, so that
// like machines tend to score alike.
template <class Burst>
double rate_of(Burst burst) {
  double best = 1e-3;
  for (int round = 0; round < kRounds; ++round) {
    const Microseconds start = cpu_time();
    Microseconds taken{};
    double done = 0;
    for (; taken < kRound; taken = cpu_time() - start) done += burst();
    best = std::max(best, done / taken.count());
  }
  const double scale = std::pow(10, 1 - std::floor(std::log10(best)));
  return std::round(best * scale) / scale;
}

// Multiplications, with loads and stores within the nearest cache, and if asked a square root. Each
// step needs the one before, so a compiler can neither skip nor vectorise them.
template <bool WithRoots>
double chained_steps() {
  std::array<std::uint64_t, std::size_t{1} << (64 - kIndexShift)> table{};
  volatile std::uint64_t kept = 1;
  return rate_of([&] {
    std::uint64_t state = kept;
    double sum = 0;
    for (int step = 0; step < kSteps; ++step) {
      std::uint64_t& cell = table[state >> kIndexShift];
      state = (state ^ cell) * 6364136223846793005U + 1442695040888963407U;
      cell += state >> 7U;
      if constexpr (WithRoots) sum = sum * 0.5 + std::sqrt(static_cast<double>(state >> 40U));
    }
    kept = state + static_cast<std::uint64_t>(sum);
    return kSteps;
  });
}

// Four chains of the logistic map, at three operations a step.
double megaflops() {
  volatile double kept = 0.3;
  return rate_of([&] {
    const auto next = [](double x) { return 3.9 * x * (1 - x); };
    double a = kept;
    double b = a / 2;
    double c = a / 3;
    double d = a / 5;
    for (int step = 0; step < kSteps; ++step) {
      a = next(a);
      b = next(b);
      c = next(c);
      d = next(d);
    }
    kept = (a + b + c + d) / 4;
    return 4 * 3 * kSteps;
  });
}

// A triad, as in McCalpin's STREAM: two reads and a write for each element.
double gigabytes_per_second() {
  // One block, too large for a core's share of most caches, and for malloc to keep afterwards.
  constexpr std::size_t kElements = 24 * kMiB / sizeof(double);
  std::vector<double> both(2 * kElements, 1.0);
  volatile double factor = 0.5;
  return rate_of([&] {
    const double scalar = factor;
    for (std::size_t at = 0; at < kElements; ++at)
      both[at] = both[kElements + at] + scalar * both[at];
    factor = both[kElements / 2] / 4;
    return 3.0 * kElements * sizeof(double) / 1000;
  });
}

constexpr std::array<std::pair<std::string_view, double (*)()>, 4> kBenchmarks{{
    {"speed", chained_steps<true>},
    {"integer", chained_steps<false>},
    {"float", megaflops},
    {"stream", gigabytes_per_second},
}};

std::string attribute(const NodeSpec& node, std::string_view name) {
  const auto found =
      std::ranges::find(node.attributes, name, [](const NamedValue& it) { return lower(it.name); });
  return found == node.attributes.end() ? "" : found->value;
}

// The file has the processor's name, and then a score a line.
std::vector<double> scores_for(const std::string& processor, const std::string& file) {
  std::vector<double> scores;
  const std::string kept = read_file(file).value_or("");
  if (kept.starts_with(processor)) {
    for (std::string_view line : split(std::string_view(kept).substr(processor.size()), '\n')) {
      if (const double score = take_decimal(line).value_or(0); score > 0) scores.push_back(score);
    }
  }
  if (scores.size() == kBenchmarks.size()) return scores;
  scores.clear();
  std::string text = processor;
  for (const auto& [name, measure] : kBenchmarks)
    text += fmt::format("{:f}\n", scores.emplace_back(measure()));
  if (const auto saved = replace_file(file, text); !saved) {
    log::warn("the benchmarks will be run again: {}", saved.error().message);
  }
  return scores;
}

}  // namespace

void add_scores(NodeSpec& node, const std::string& file) {
  const std::vector<double> scores =
      scores_for(attribute(node, "arch") + " " + attribute(node, "cpumodel") + "\n", file);
  node.speed = parse_integer<int>(attribute(node, "speed"))
                   .value_or(std::max(static_cast<int>(scores.front()), 1));
  for (std::size_t at = 1; at < kBenchmarks.size(); ++at) {
    const std::string_view name = kBenchmarks.at(at).first;
    if (std::ranges::count(node.benchmarks, name, &Score::name) == 0)
      node.benchmarks.push_back({std::string(name), scores[at]});
  }
}

}  // namespace sheaf::agent
