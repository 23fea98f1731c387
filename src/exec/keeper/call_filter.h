// call_filter.h: refuses the system calls that lead round a sandbox. Needs no_new_privs.
#pragma once

#include "base/posix.h"

namespace sheaf::keeper {

inline constexpr int kFchmodat2 = 452;  // Newer than most systems' headers.

// What the rest of the sandbox has made harmless, or the node's owner has allowed.
struct Allowed {
  bool unix_sockets = false;
  bool internet_sockets = false;
  bool neighbours = false;  // The processes, IPC objects and files that it can name are its own.
  bool own_uid = true;      // No file of the node's owner belongs to its account.
};

// Without a uid of its own, gives the listener for a Notary.
[[nodiscard]] Result<Fd> filter_calls(const Allowed& allowed);

}  // namespace sheaf::keeper
