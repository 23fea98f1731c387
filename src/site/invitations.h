// invitations.h: makes, lists and withdraws tokens.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "site/doorway.h"
#include "site/gate.h"
#include "site/route.h"

namespace sheaf::site {

[[nodiscard]] std::vector<Route> invitation_routes(Gate& gate,
                                                   const std::optional<Doorway>& doorway);

// For terms that have been checked.
[[nodiscard]] Result<InvitationView> issue_token(Gate& gate, const Doorway& doorway,
                                                 const Call& call, const Invitation& terms);

// The invitation behind a token's secret, whether or not it can still be used.
[[nodiscard]] Result<store::InvitationRecord> find_invitation(const store::Registry& registry,
                                                              const std::string& secret);
[[nodiscard]] Result<void> check_usable(const store::InvitationRecord& invitation);

[[nodiscard]] Result<void> check_guest_name(const std::string& name);

}  // namespace sheaf::site
