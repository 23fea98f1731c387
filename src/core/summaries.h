// summaries.h: tells peers of changes in this site's load, and asks for work when it is idle.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Follows a pass. Sends no more than one a second.
void send_summaries(Turn& turn);
void summary_heard(Turn& turn, Peer& peer, const peer::Summary& summary);

// For a job of one CPU and an hour, from a newcomer. Empty if none could start.
[[nodiscard]] std::optional<Duration> usual_wait(const SiteState& state, const Load& load,
                                                 Instant now);

}  // namespace sheaf::core
