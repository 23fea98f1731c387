// control.h: cancel, hold, release, suspend, resume, requeue, signal and update.
//
// Asking for the state that a job is already in succeeds and changes nothing, so a retry is safe.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

[[nodiscard]] Result<Reply> control(Turn& turn, const Control& input);

// For a job that the actor may touch, and without regard to any other step of its workflow.
[[nodiscard]] Result<Reply> control_alone(Turn& turn, const Control& input, const Job& job);

// "cannot hold job 12: it has completed"
[[nodiscard]] tl::unexpected<Error> in_wrong_state(Action action, const TaskRef& ref, State state,
                                                   std::string hint = {});
[[nodiscard]] tl::unexpected<Error> no_such_job(const TaskRef& ref);
[[nodiscard]] tl::unexpected<Error> not_yours(const TaskRef& ref, const User& owner);

}  // namespace sheaf::core
