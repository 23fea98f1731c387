// slices.h: a project's home and its peers, sharing out its CPU time. See model/allocation.h.
//
// A peer asks when a job of its own needs more than it has. While any site's job goes short, the
// peers give back what they are not about to use.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// After a scheduling pass: grants, gives back, and tells each peer what has changed.
void trade_slices(Turn& turn);

void bulletins_heard(Turn& turn, NodeId home, const peer::Bulletins& news);
void spending_heard(Turn& turn, NodeId peer, const peer::Spending& news);

// For a new link, on which nothing has been said yet.
void resume_slices(SiteState& state, NodeId peer);

}  // namespace sheaf::core
