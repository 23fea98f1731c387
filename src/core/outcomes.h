// outcomes.h: an attempt's end, and whether its task then ends or runs again.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// A task that loses this many attempts is probably the cause, so it fails.
inline constexpr int kMaxLosses = 5;

// Frees what it holds, stores its outcome and its account, and acts on the outcome.
void end_attempt(Turn& turn, AttemptId id, Outcome outcome);

// Lets the task meet its fate now, without word from the node. The hold stays until there is.
void abandon_attempt(Turn& turn, AttemptRecord& attempt);

// Ends the attempt's task, or sends it back to run again.
void act_on_outcome(Turn& turn, Job& job, const AttemptRecord& attempt, const Outcome& outcome);
// Does what whoever stopped the attempt asked for.
void meet_fate(Turn& turn, Job& job, const AttemptRecord& attempt, const Outcome& outcome);
void end_task(Turn& turn, Job& job, TaskIndex task, const Standing& end, Instant time);

}  // namespace sheaf::core
