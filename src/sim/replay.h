// replay.h: drives the site's own core through a trace, on a virtual clock.
//
// At one instant come all ends, then all arrivals in the trace's order, then one scheduling pass.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/site_state.h"
#include "formats/trace.h"
#include "sim/machine.h"

namespace sheaf::sim {

// A job that ran to its end.
struct Played {
  std::size_t job = 0;  // Its index in the trace.
  std::size_t group = 0;
  int cpus = 0;
  Duration run_time{};  // Less than the trace's if its queue's default limit ended it.
  Instant end_time{};
  int preemptions = 0;
  bool timed_out = false;
  bool abroad = false;  // It ran at another site.
  Duration saved{};     // Of its run time, by earlier attempts.
};

struct Replay {
  std::vector<Played> played;
  std::vector<std::string> groups;
  std::vector<Skipped> skipped;  // With those that reading the trace left out.
  double wasted_cpu_s = 0;       // On work that was lost, and on checkpoints.
  std::int64_t evictions = 0;
  std::int64_t messages = 0;  // To other sites, once they have met.
};

// Called after each pass, with the number of jobs that are done with.
using Observer = std::function<void(const core::SiteState&, Instant now, std::size_t done)>;

// Given each pass to run, by a caller who has a clock.
using Stopwatch = std::function<void(const std::function<void()>& pass)>;

[[nodiscard]] Replay replay(const Trace& trace, const Machine& machine, const Policy& policy,
                            const Observer& observe = {}, const Stopwatch& time_it = {});

}  // namespace sheaf::sim
