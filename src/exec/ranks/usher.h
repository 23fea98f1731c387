// usher.h: the process that starts commands on a node for an attempt's other nodes.
//
// It is inside the attempt's cgroups and sandbox, with its account, so all that it starts is too.
// Its keeper hands it each connection that has proved the key, and ends it by closing their socket.
#pragma once

#include "base/posix.h"

namespace sheaf::keeper {

// Says one byte when it is ready.
[[noreturn]] void serve_as_usher(Fd keeper, char** environment);

// The same beside the caller, and as no child of it.
[[nodiscard]] Result<void> leave_usher(Fd keeper, char** environment);

}  // namespace sheaf::keeper
