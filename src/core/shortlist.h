// shortlist.h: which peers a round asks first, going only by what they have told of themselves.
#pragma once

#include <vector>

#include "core/site_state.h"

namespace sheaf::core {

// The most promising last. Equals take turns from round to round. A job that has been looked at
// before, and is now only drawn by one site's idle room, keeps only that site and its present one.
void shortlist(std::vector<NodeId>& peers, const SiteState& state, const Round& round);

}  // namespace sheaf::core
