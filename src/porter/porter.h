// porter.h: `sheafd porter`, which moves the files of one keeper's portable attempts.
//
// It works in plain blocking steps and has no way to be interrupted, because it is simply killed:
// all that it writes is either whole, or is known to be unfinished. exec/errand.h has its protocol.
#pragma once

#include "base/result.h"

namespace sheaf::porter {

// Runs errands from the socket that is standard input, until that closes.
[[nodiscard]] Result<void> run();

}  // namespace sheaf::porter
