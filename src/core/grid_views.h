// grid_views.h: other sites, and the jobs that are at them or wait for them, as users see them.
#pragma once

#include "core/site_state.h"
#include "model/grid_views.h"
#include "model/views.h"

namespace sheaf::core {

// This site first. The caller adds fingerprints.
[[nodiscard]] std::vector<PeerView> peer_views(const SiteState& state, Instant now);
[[nodiscard]] std::vector<OfferView> views_of(const std::vector<broker::Bid>& bids,
                                              const Request& request);

// For an attempt that waits at a peer.
void explain_passage(Explanation& why, const SiteState& state, const AttemptRecord& attempt,
                     Instant now);
// Gives a reason only if the broker or a visitor's inputs keep the job out of the backlog.
void explain_pause(Explanation& why, const SiteState& state, const Job& job);
// Adds what the peers have said to the verdict on a job that waits here.
void explain_peers(Explanation& why, const SiteState& state, const Job& job);

// "site physics cannot be reached"
[[nodiscard]] std::string silence_of(const SiteState& state, const AttemptRecord& passage);

}  // namespace sheaf::core
