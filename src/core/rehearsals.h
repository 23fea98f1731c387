// rehearsals.h: stages a portable job's inputs on its slot's nodes before the slot begins.
//
// A rehearsal is an attempt that takes no room and runs nothing. It leaves the inputs in the node's
// cache, and no record.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Follows a pass. Starts those that are due, and stops those that are no longer wanted.
void review_rehearsals(Turn& turn);
void end_rehearsal(Turn& turn, const AttemptRecord& attempt, const Outcome& outcome);

}  // namespace sheaf::core
