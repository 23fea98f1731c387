// talks.h: negotiates a reservation with this site and its peers. See model/peer_link.h.
//
// Parts are asked for one at a time, so that each sees what is held for the others. If one that is
// to start with the others can only start later, all are let go and asked for again from then.
// Nothing is stored here until every host has confirmed, so no crash can leave half of one.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Each of these ends, sooner or later, in a Negotiated.
void open_talk(Turn& turn, const Actor& actor, ReservationRequest request, ReservationId id);
// An empty `site` stands for the best offer.
[[nodiscard]] Result<void> accept_offer(Turn& turn, Talk& talk, const std::string& site);
void drop_talk(Turn& turn, Talk& talk, ReservationState ending, std::string why);

void answer_heard(Turn& turn, Talk& talk, NodeId host, const peer::Kept& answer);
// Its link has broken, and its holds with it.
void excuse_from_talks(Turn& turn, NodeId peer);
// Ends the stages that have had their time.
void review_talks(Turn& turn);

// Confirms or releases a part's slot, at a peer or here.
void tell_host(Turn& turn, NodeId host, ReservationId id, int part, bool keep);
// "site physics: why", unless there is only this one.
[[nodiscard]] std::string said_by(const SiteState& state, NodeId host, const std::string& why);

}  // namespace sheaf::core
