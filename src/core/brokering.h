// brokering.h: which jobs the broker looks at, and when.
//
// A job gets a round when it becomes ready and cannot start here, or first of all if a peer might
// beat even a start at once. While it waits, here or elsewhere, it gets another now and then, and
// whenever a site announces idle room. Of like jobs, only the first and last are looked at.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// For a job that has tasks ready. True if they must not start here until it has had its round.
[[nodiscard]] bool awaits_offers(SiteState& state, const Job& job);

// What the broker had concluded about the job no longer holds.
void broker_afresh(SiteState& state, const Job& job);

// Follows a pass.
void broker_jobs(Turn& turn);

}  // namespace sheaf::core
