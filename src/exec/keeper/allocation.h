// allocation.h: fits an order to the nodes that the engine has given its job.
#pragma once

#include "exec/spool.h"

namespace sheaf::keeper {

// The first is this machine. `environment` is what the engine has started the job with.
[[nodiscard]] std::vector<std::string> nodes_in(const spool::Allocation& allocation,
                                                const std::vector<std::string>& environment);

// Its Start, with the nodes' names, the engine's variables and its GPUs filled in.
[[nodiscard]] Result<Start> fitted(const spool::Order& order, const std::vector<std::string>& nodes,
                                   const std::vector<std::string>& environment);

}  // namespace sheaf::keeper
