// workloads.h: random traces, machines and policies, the same for the same seed.
#pragma once

#include <random>

#include "sim/replay.h"

namespace sheaf::sim {

using namespace std::chrono_literals;

inline constexpr Instant kEpoch{500'000h};

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  int below(int end) { return static_cast<int>(engine_() % static_cast<unsigned>(end)); }
  bool one_in(int count) { return below(count) == 0; }

 private:
  std::mt19937 engine_;
};

// Rigid jobs for a machine of this many interchangeable CPUs, with many ties in time.
[[nodiscard]] Trace plain_trace(Dice& dice, int jobs, int cpus);

struct Campus {
  Machine machine;
  Policy policy;
  Trace trace;
};

// Three pools with random owners' habits, limits, licences, GPUs and a deadline queue.
[[nodiscard]] Campus random_campus(Dice& dice, int jobs);

// By the job's index in the trace.
[[nodiscard]] std::vector<Instant> starts_of(const Replay& replay);

}  // namespace sheaf::sim
