// lending.h: nodes whose owners have them, want them back, or let them sleep.
#pragma once

#include <optional>

#include "core/turn.h"

namespace sheaf::core {

// These follow whatever may open or close the node, to learn how steady it is.
void offering_heard(Turn& turn, NodeId node, const link::Offering& offering);
void note_availability(Turn& turn, NodeId node);

void frozen_heard(Turn& turn, NodeId node, const link::Frozen& news);

// Wakes as many nodes as the jobs that are left waiting could use. Gives when to look again.
[[nodiscard]] std::optional<Instant> wake_sleepers(Turn& turn);

}  // namespace sheaf::core
