// descriptors.h: passes an open descriptor over a Unix socket. Neither call waits.
#pragma once

#include "base/posix.h"

namespace sheaf::keeper {

[[nodiscard]] bool send_descriptor(const Fd& socket, const Fd& sent);
// Empty if none has come.
[[nodiscard]] Fd receive_descriptor(const Fd& socket);

}  // namespace sheaf::keeper
