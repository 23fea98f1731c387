// revival.h: brings back what memory has dropped of a job whose tasks are to run again.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// The job back in memory, with the records of the ended tasks in `again` ready for a fresh start.
// It does not move them.
Job& revive(Turn& turn, const History& history, JobId id, const IndexSet& again);

}  // namespace sheaf::core
