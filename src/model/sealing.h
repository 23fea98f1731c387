// sealing.h: what may be seen of a sealed job: enough to schedule it, and to know where its results
// belong.
#pragma once

#include "model/submission.h"

namespace sheaf {

// For one that has its Program::envelope. Closing it twice changes nothing more.
[[nodiscard]] Submission closed(const Submission& job);

}  // namespace sheaf
