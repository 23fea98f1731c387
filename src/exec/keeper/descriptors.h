// descriptors.h: the descriptors that come and go by way of sockets. Nothing here waits.
#pragma once

#include "base/posix.h"

namespace sheaf::keeper {

[[nodiscard]] bool send_descriptor(const Fd& socket, const Fd& sent);
// Both are empty if none has come. The second gives a socket that never blocks.
[[nodiscard]] Fd receive_descriptor(const Fd& socket);
[[nodiscard]] Fd accept_from(int listener);

}  // namespace sheaf::keeper
