#include "agent/speed.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/log.h"
#include "base/posix.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

using Microseconds = std::chrono::duration<double, std::micro>;

constexpr int kRounds = 5;
constexpr Microseconds kRound{4000};
constexpr int kStepsPerBurst = 20'000;

Microseconds cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return Seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Integer and floating-point arithmetic, and loads and stores within the nearest cache. Each step
// needs the one before, so a compiler can neither skip nor vectorise them.
class Workload {
 public:
  void burst() {
    std::uint64_t state = state_;
    double sum = 0;
    for (int step = 0; step < kStepsPerBurst; ++step) {
      std::uint64_t& cell = table_[state >> kIndexShift];
      state = (state ^ cell) * 6364136223846793005U + 1442695040888963407U;
      cell += state >> 7U;
      sum = sum * 0.5 + std::sqrt(static_cast<double>(state >> 40U));
    }
    state_ = state + static_cast<std::uint64_t>(sum);
  }

 private:
  static constexpr unsigned kIndexShift = 54;
  std::array<std::uint64_t, std::size_t{1} << (64 - kIndexShift)> table_{};
  volatile std::uint64_t state_ = 1;
};

// In steps per microsecond, to two figures, so that like machines tend to score alike.
int measure() {
  Workload workload;
  double best = 1;
  for (int round = 0; round < kRounds; ++round) {
    const Microseconds start = cpu_time();
    Microseconds taken{};
    double steps = 0;
    for (; taken < kRound; taken = cpu_time() - start) {
      workload.burst();
      steps += kStepsPerBurst;
    }
    best = std::max(best, steps / taken.count());
  }
  const double unit = std::pow(10, std::max(0.0, std::floor(std::log10(best)) - 1));
  return static_cast<int>(std::round(best / unit) * unit);
}

std::string attribute(const NodeSpec& node, std::string_view name) {
  const auto found =
      std::ranges::find(node.attributes, name, [](const NamedValue& it) { return lower(it.name); });
  return found == node.attributes.end() ? "" : found->value;
}

}  // namespace

int speed_of(const NodeSpec& node, const std::string& file) {
  if (const auto declared = parse_integer<int>(attribute(node, "speed"))) return *declared;
  const std::string processor = attribute(node, "arch") + " " + attribute(node, "cpumodel") + "\n";
  const std::string kept = read_file(file).value_or("");
  if (kept.starts_with(processor)) {
    const auto score = parse_integer<int>(trim(std::string_view(kept).substr(processor.size())));
    if (score && *score > 0) return *score;
  }
  const int score = measure();
  if (const auto saved = replace_file(file, processor + std::to_string(score) + "\n"); !saved) {
    log::warn("the speed score will be measured again: {}", saved.error().message);
  }
  return score;
}

}  // namespace sheaf::agent
