// namespaces.h: moves a child of the keeper into namespaces of its own.
//
// Signals that pid 1 does not handle never reach it, so the job must not be pid 1. Nor is it put
// beneath a go-between, which would have to pass on every signal and exit status. Instead the child
// starts two more children of the keeper, and exits:
//
//   keeper -+- pid 1, which reaps orphans, and leaves after the last process or with the keeper
//           +- pid 2, the job's first process
#pragma once

#include <sys/types.h>

#include "base/result.h"

namespace sheaf::keeper {

// Gives a process that is not root the right to do the rest. It sees itself under these ids.
[[nodiscard]] Result<void> enter_user_namespace(uid_t uid, gid_t gid);

// Like fork, into new pid and mount namespaces. The caller must then exit.
[[nodiscard]] Result<pid_t> fork_into_namespaces();

// Leaves the node's IPC objects and host name, and unless `network`, all interfaces but a loopback.
[[nodiscard]] Result<void> leave_shared_namespaces(bool network);

}  // namespace sheaf::keeper
