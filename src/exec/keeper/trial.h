// trial.h: starts one program as a keeper would, so that an agent can learn which sandboxes work.
#pragma once

#include "exec/protocol.h"

namespace sheaf::keeper {

// Waits for the program, and leaves nothing behind. A sandbox needs no directory.
[[nodiscard]] Result<void> try_out(Start start);

}  // namespace sheaf::keeper
