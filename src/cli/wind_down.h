// wind_down.h: ends the jobs on a joined node, for `sheaf down --cancel` and `sheaf leave`.
#pragma once

#include <vector>

#include "cli/daemons.h"
#include "model/task_ref.h"

namespace sheaf::cli {

[[nodiscard]] std::vector<std::string> keeper_sockets(const Home& home);

// Asks the site to cancel them. The machine is its owner's, so if the site cannot be asked they are
// stopped all the same, and their keepers hold the outcomes for the next `sheaf up`.
[[nodiscard]] Result<std::vector<TaskRef>> clear_node(Daemons& daemons, const Home& home,
                                                      net::Membership node);

// Stops them, and throws their outcomes away. The agent must be down.
[[nodiscard]] Result<void> dismiss_keepers(const Home& home);

}  // namespace sheaf::cli
