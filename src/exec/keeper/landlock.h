// landlock.h: what a process can give up without any privilege. Both calls need no_new_privs.
#pragma once

#include "exec/keeper/view.h"

namespace sheaf::keeper {

// Whether the kernel could also put the node's Unix sockets out of reach.
enum class NodeSockets : bool { reachable, hidden };

// Allows only the files of the View and the standard outputs, and no signals to other processes.
// Fails on a kernel that cannot promise both, which is one before 6.12.
[[nodiscard]] Result<NodeSockets> confine_to(const View& view);

// For a process that has its own root but the node's network, and so its abstract sockets.
[[nodiscard]] NodeSockets hide_abstract_sockets();

}  // namespace sheaf::keeper
