// call_filter.h: refuses the system calls that lead round a sandbox. Needs no_new_privs.
#pragma once

#include "base/result.h"

namespace sheaf::keeper {

// What the rest of the sandbox has made harmless, or the node's owner has allowed.
struct Allowed {
  bool unix_sockets = false;
  bool internet_sockets = false;
  bool neighbours = false;  // The processes, IPC objects and files that it can name are its own.
};

[[nodiscard]] Result<void> filter_calls(const Allowed& allowed);

}  // namespace sheaf::keeper
