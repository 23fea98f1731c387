// survey.h: a site's nodes and load in sum, for its peers and its own reports, and what a peer can
// conclude from that.
#pragma once

#include "model/grid.h"
#include "sched/board.h"

namespace sheaf::broker {

[[nodiscard]] Load load_of(const sched::Board& board, Instant now);
// Without the sites beyond it.
[[nodiscard]] Capability capability_of(const sched::Hosts& hosts);

// False only if it is certain that no node there is large enough.
[[nodiscard]] bool might_hold(const Capability& capability, const Terms& terms);
[[nodiscard]] bool might_fit(const Resources& free, const Request& request);

// Whom the node's work is credited to: its pool's group, or else the person who has lent it.
[[nodiscard]] const std::string& owner_of(const sched::Host& host);

// By name. With `by_owner`, a pool comes once for each owner of its nodes.
[[nodiscard]] std::vector<PoolLoad> pools_of(const sched::Hosts& hosts, Instant now,
                                             bool by_owner = false);

}  // namespace sheaf::broker
