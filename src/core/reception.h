// reception.h: quotes for a peer's task, holds room for it, and makes a visitor of it when the peer
// commits. See model/peer_link.h.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// The job as it would be queued here.
[[nodiscard]] Result<Promise> assess(Turn& turn, const PeerSaid& said, const peer::Card& card);

void ask_heard(Turn& turn, const PeerSaid& said, const peer::Ask& ask);
void offer_heard(Turn& turn, const PeerSaid& said, const peer::Offer& offer);
void commit_heard(Turn& turn, NodeId peer, const peer::Commit& commit);
void drop_lapsed_holds(Turn& turn);

// Tells the peer that this ticket has no visitor, and never will.
void refuse_ticket(Turn& turn, const Ticket& ticket, Reason reason, std::string why);

}  // namespace sheaf::core
