// workflows.h: a workflow is a job that runs nothing, and stands for its steps.
//
// The steps are ordinary jobs with dependencies, and are placed, moved and retried as such.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Queues all of it or nothing.
[[nodiscard]] Result<Reply> submit_workflow(Turn& turn, const Submit& input);

// Does it to each step to which it applies. A requeue, which may also be of one step, leaves those
// that have completed, and has those that need a step wait for its new results.
[[nodiscard]] Result<Reply> control_workflow(Turn& turn, const Control& input, const Job& target);

// This and the next do nothing for a job that is no step.
void tell_workflow(Turn& turn, const Job& step);
// For one that is to run again: its workflow goes on, and it gets its inputs afresh.
void reopen_step(Turn& turn, const History& history, Job& step);
// Fails the steps that have been set aside as damaged.
void restore_workflows(Turn& turn);

}  // namespace sheaf::core
