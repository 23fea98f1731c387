// awards.h: what follows from a round: tasks are offered to peers, one is recalled, or all stay.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// This site's offer, to set beside the others.
[[nodiscard]] broker::Bid own_bid(const SiteState& state, const Request& request, SiteOffer offer);

void act_on_round(Turn& turn, Round round);

}  // namespace sheaf::core
