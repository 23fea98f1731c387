// scheduling.h: runs the scheduler, and carries out what it decides.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Also sets SiteState::next_review.
void schedule(Turn& turn);

// When time alone calls for a pass. Instant::max() for never.
[[nodiscard]] Instant next_pass(const SiteState& state);

// Whether the job waits behind a like one that the last pass left waiting. Its arrival then gives a
// pass nothing to start on the site's own nodes.
[[nodiscard]] bool stands_in_line(const SiteState& state, JobId job);

}  // namespace sheaf::core
