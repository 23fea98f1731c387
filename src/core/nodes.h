// nodes.h: what the site makes of an agent's reports.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Compares what the node holds with what it should, and sends or concludes the difference.
void node_joined(Turn& turn, const NodeJoined& input);
void node_left(Turn& turn, NodeId node);

// Both take a report only from the node that has the attempt, and only once.
void beginning_reported(Turn& turn, const AttemptBegan& input);
void attempt_reported(Turn& turn, const AttemptEnded& input);

}  // namespace sheaf::core
