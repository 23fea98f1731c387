// scheduling.h: runs the scheduler, and carries out what it decides.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Also sets SiteState::next_review.
void schedule(Turn& turn);

// When time alone calls for one. Instant::max() for never.
[[nodiscard]] Instant next_pass(const SiteState& state);

}  // namespace sheaf::core
