// reservations.h: a reservation's life at its home, and the way in for all that concerns one.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Both are answered by a Negotiated, unless they are refused.
[[nodiscard]] Result<Reply> reserve(Turn& turn, const Reserve& input);
[[nodiscard]] Result<Reply> control_reservation(Turn& turn, const ControlReservation& input);

// By number or by name: one that is confirmed, or still being negotiated.
[[nodiscard]] Result<const ReservationRecord*> reservation_named(const SiteState& state,
                                                                 const Actor& actor,
                                                                 std::string_view name);
[[nodiscard]] bool may_use(const Policy& policy, const ReservationRecord& reservation,
                           const Actor& actor);

void kept_heard(Turn& turn, NodeId host, const peer::Kept& news);
// Must follow any input, since this site may have answered itself.
void hear_own_site(Turn& turn);

// Each side repeats what it has of the other's, so that neither keeps what the other has dropped.
void resume_reservations(Turn& turn, NodeId peer);
void suspend_reservations(Turn& turn, NodeId peer);
// The peer has been removed, or has lost its store.
void sever_reservations(Turn& turn, NodeId peer);

void restore_reservations(Turn& turn, const Snapshot& snapshot);
// Comes before a pass, and asks for the next review.
void review_reservations(Turn& turn);

}  // namespace sheaf::core
