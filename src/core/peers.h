// peers.h: other sites as they come and go, and what they say.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Comes before the snapshot's jobs and attempts.
void restore_peers(SiteState& state, const Snapshot& snapshot);
void set_grid(Turn& turn, const SetGrid& input);
[[nodiscard]] Result<Reply> remove_peer(Turn& turn, const RemovePeer& input);

void peer_linked(Turn& turn, NodeId id);
void peer_left(Turn& turn, NodeId id);
void peer_said(Turn& turn, const PeerSaid& said);
void link_measured(Turn& turn, const LinkMeasured& input);

}  // namespace sheaf::core
