// pass.h: one scheduling pass. Oldest job first, with backfill around the first that must wait.
//
// That job gets a reservation, and a younger one may start only if it will not delay it. So a wide
// job is never starved, and CPUs that it cannot use yet do not stand idle. A later job gets one too
// if it could use no node that is reserved already, so jobs for different pools do not interfere.
// A node's rank puts the jobs that it prefers ahead of older ones.
#pragma once

#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "sched/backlog.h"
#include "sched/host.h"

namespace sheaf::sched {

// One task of `job` is to start. The node already has its hold, under `attempt`.
struct Placement {
  AttemptId attempt{};
  JobId job{};
  NodeId node{};
};

// Numbers the placements on from `last_attempt`, takes them out of the backlog, and records a
// verdict for each shape that is left.
[[nodiscard]] std::vector<Placement> run_pass(Backlog& backlog, Hosts& hosts,
                                              Matchmaker& matchmaker, AttemptId& last_attempt,
                                              Instant now);

}  // namespace sheaf::sched
