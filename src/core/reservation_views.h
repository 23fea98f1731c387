// reservation_views.h: reservations as the API shows them, and as they figure in explanations.
#pragma once

#include "core/site_state.h"
#include "model/views.h"

namespace sheaf::core {

[[nodiscard]] ReservationView view_of(const ReservationRecord& record, Instant now);
[[nodiscard]] ReservationView view_of(const Talk& talk, Instant now);
// Those that peers have here, as far as this site keeps slots for them.
[[nodiscard]] std::vector<ReservationView> peers_reservations(const SiteState& state, Instant now);
// All that have not ended.
[[nodiscard]] std::vector<ReservationView> reservation_views(const SiteState& state, Instant now);
// With its jobs.
[[nodiscard]] Result<ReservationView> reservation_view(const SiteState& state, const Actor& actor,
                                                       const std::string& name, Instant now);

// "7", or "7@physics".
[[nodiscard]] std::string label_of(const SiteState& state, const SlotKey& key);
[[nodiscard]] tl::unexpected<Error> no_such_reservation(std::string_view name);

// For a verdict whose reason is a reservation: the job's own, or one that is in its way.
void explain_reservation(Explanation& why, const SiteState& state, const Job& job,
                         const sched::Verdict& verdict, Instant now);
// For a job that waits at a peer or in an engine, if it has a reservation there.
void add_reservation(Explanation& why, const SiteState& state, const Job& job, Instant now);
void add_slots(NodeView& view, const SiteState& state, const sched::Host& host, Instant now);

}  // namespace sheaf::core
