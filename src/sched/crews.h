// crews.h: the sets of nodes from which one attempt may be given its own.
//
// A job with several nodes goes at the pace of the slowest, and its ranks need one fast network.
#pragma once

#include <vector>

#include "sched/candidates.h"
#include "sched/host.h"

namespace sheaf::sched {

using Crew = std::vector<const Candidate*>;

// Best first, each with at least `nodes`. For one node there is one crew of them all. Otherwise
// each is of one pool, and within `tolerance` per cent of its fastest; if no pool has enough such
// nodes, each pool's most alike will do.
[[nodiscard]] std::vector<Crew> crews_of(Crew candidates, int nodes, const Hosts& hosts,
                                         int tolerance);

}  // namespace sheaf::sched
