// checkpoints.h: what a task's next attempt starts from. See model/checkpoint.h.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// A portable attempt's checkpoint counts unless its task has moved on, or has a later one.
void checkpoint_arrived(Turn& turn, const Checkpointed& input);

// An in-place attempt keeps its files to itself, so only its outcome tells.
void note_saved_in_place(Turn& turn, AttemptRecord& attempt, const Outcome& outcome);

}  // namespace sheaf::core
