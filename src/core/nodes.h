// nodes.h: what the site makes of an agent's reports.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Compares what the node holds with what it should, and sends or concludes the difference.
void node_joined(Turn& turn, const NodeJoined& input);
void node_left(Turn& turn, NodeId node);

// Nodes that have joined are always watched. The site's own is only while a job waits on readings,
// so that an idle machine sleeps.
void watch_readings(Turn& turn, bool awaited);
void readings_reported(Turn& turn, const ReadingsChanged& input);

// Both take a report only from the node that has the attempt, and only once.
void beginning_reported(Turn& turn, const AttemptBegan& input);
void attempt_reported(Turn& turn, const AttemptEnded& input);

}  // namespace sheaf::core
