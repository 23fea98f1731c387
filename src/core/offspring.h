// offspring.h: the children of steps, as steps of the same workflow.
//
// Which children a step has is known only once it has completed, since an attempt may submit
// others than the one before. From then on, whatever waits for the step waits for them too.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// These do nothing for a job that is no step.

// Lists a child in its workflow as claimed, and says whether it was not there.
bool list_as_step(Turn& turn, const Job& child);

// The task is starting, and has to submit its children again if it is to keep them.
void unclaim_children(Turn& turn, const Job& parent, TaskIndex task);

// The step has completed. Drops its unclaimed children, and has its heirs wait for the rest.
void settle_children(Turn& turn, const Job& parent);

// Makes the implied forerunners those of this moment, and says whether anything changed.
bool link_offspring(const Turn& turn, Terms& terms);

}  // namespace sheaf::core
