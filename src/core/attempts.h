// attempts.h: an attempt's launch and its orders. outcomes.h has its end.
#pragma once

#include <string>

#include "core/turn.h"
#include "sched/pass.h"

namespace sheaf::core {

// Makes `attempt` the latest of the job's next task.
[[nodiscard]] TaskRecord& next_task(Turn& turn, Job& job, AttemptId attempt,
                                    const IndexSet& shunned = {});
void start_attempt(Turn& turn, sched::Placement placement);
// Counts it as begun, which for an engine's attempt is not until the engine has started it.
void note_start(Turn& turn, Job& job, const AttemptRecord& attempt);

// The attempt of a task that is staging, running or suspended.
[[nodiscard]] AttemptRecord& current_attempt(Turn& turn, const Job& job, TaskIndex task);

// Which of those three the attempt's task is.
[[nodiscard]] State state_of(const AttemptRecord& attempt);

// Stores the attempt's new orders and passes them on. A node that is down gets them on its return.
void steer(Turn& turn, AttemptRecord& attempt, const Orders& orders);

// Must follow each change to whether it is suspended, and stores it.
void note_suspension(Turn& turn, AttemptRecord& attempt);

// For one that was queued or missing, and so was left out if its whole job has been suspended.
void suspend_with_job(Turn& turn, const Job& job, AttemptRecord& attempt);

// Asks the node to end it. The task keeps its state, and the attempt its hold, until the node has.
void stop_attempt(Turn& turn, AttemptRecord& attempt, Fate fate, const std::string& by);

// The attempt no longer counts. Its first node is down, and is told to stop it when it returns; any
// others are free at once.
void write_off(Turn& turn, AttemptRecord& attempt);

// The attempt's time limit counts from now.
void restart_clock(Turn& turn, AttemptRecord& attempt);

// Tells the scheduler what the attempt takes from its nodes, and until when.
void renew_lease(SiteState& state, const AttemptRecord& attempt);

}  // namespace sheaf::core
