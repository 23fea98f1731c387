// hospitality.h: who a peer's user is at this site, and whether the policy lets their job in.
#pragma once

#include <string>

#include "model/peer_link.h"
#include "model/policy.h"

namespace sheaf::broker {

// "ana@chemistry". A peer can speak only for names that end in its own.
[[nodiscard]] User guest_from(const PeerRecord& peer, const std::string& user);

// The local account that the policy gives such a user. Null for a guest.
[[nodiscard]] const std::string* account_for(const PeerPolicy& policy, const peer::Card& card);

// An error says why not, in words for the job's user.
[[nodiscard]] Result<void> check_welcome(const PeerPolicy& policy, const peer::Card& card,
                                         const std::string& own_id, Instant now);

// What of a job's terms means something at another site.
[[nodiscard]] Terms for_abroad(const Terms& terms);

}  // namespace sheaf::broker
