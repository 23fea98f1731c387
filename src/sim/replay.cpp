#include "sim/replay.h"

#include <algorithm>

#include "sim/player.h"
#include "sim/timekeeper.h"

namespace sheaf::sim {

Replay replay(const Trace& trace, const Machine& machine, const Policy& policy,
              const Observer& observe, const Stopwatch& time_it) {
  Instant now = trace.jobs.empty()
                    ? Instant{}
                    : std::ranges::min(trace.jobs, {}, &Trace::Job::submit_time).submit_time;
  Player player(trace, machine, policy, now);
  for (Timekeeper time; time.move_on({&player, 1}, now);) {
    player.play_ends();
    player.play_owners();
    player.play_arrivals();
    const auto pass = [&] { player.apply(core::Schedule{}); };
    time_it ? time_it(pass) : pass();
    if (observe) observe(player.state(), now, player.done());
  }
  return std::move(player).finish();
}

}  // namespace sheaf::sim
