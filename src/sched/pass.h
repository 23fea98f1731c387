// pass.h: one scheduling pass.
//
// Slots of advance reservations are cleared and filled first (clearance.h, slot_round.h). Other
// jobs are taken in turn (order.h). The first that must wait gets a reservation, and so does any
// later one that could use other nodes. The rest may backfill: start if they will not delay one.
// This happens twice: for owners on their own pools, then for everybody everywhere. Then engines
// get what they would finish sooner (handover.h).
//
// The disciplines differ in little. `fcfs` has no backfill; `conservative` gives every job a
// reservation, and keeps it from pass to pass; `balanced` orders and backfills by prediction.
#pragma once

#include <optional>
#include <vector>

#include "sched/board.h"
#include "sched/pilots.h"

namespace sheaf::sched {

// One task of `job` is to start. The board already has it, under `attempt`.
struct Placement {
  AttemptId attempt{};
  JobId job{};
  Instant ready_since{};
  std::vector<std::string> software;  // With its queue's.
  std::optional<Instant> expected;    // Its start, if it goes to an engine's queue.
  NodeId sample{};                    // And then one of the nodes that would do.
  std::optional<Seconds> limit;       // In place of its own, if its slot or pilot ends sooner.
};

// An attempt must make way.
struct Ousting {
  AttemptId attempt{};
  std::optional<JobId> for_job;  // Empty if it has been suspended for too long.
  Instant time{};                // Of a notice: when it will be requeued.
};

// An attempt is in a slot's way.
struct Clearing {
  AttemptId attempt{};
  SlotKey slot;
  bool at_once = false;  // The slot has begun, so it has no more grace.
};

// In the order in which to carry them out. The board has taken all of them into account.
struct Decisions {
  std::vector<Clearing> clearings;
  std::vector<Ousting> notices;
  std::vector<Ousting> suspensions;
  std::vector<Ousting> requeues;
  std::vector<Placement> placements;
  std::vector<AttemptId> resumptions;
  std::vector<PilotOrder> pilots;
  std::optional<Instant> wake;  // When time alone may change what a pass decides.
  std::int64_t effort = 0;      // About how many times it has looked at a node.

  void wake_by(Instant time) { wake = std::min(time, wake.value_or(time)); }
};

// Numbers the placements on from `last_attempt`, takes them out of the backlog, and records a
// verdict for each shape that is left.
[[nodiscard]] Decisions run_pass(Board& board, AttemptId& last_attempt, Instant now);

}  // namespace sheaf::sched
