// enroller.h: turns a token into a member with a certificate, and renews certificates.
//
// Both are on disk before they are answered, and safe to repeat if the answer is lost.
#pragma once

#include <vector>

#include "site/driver.h"
#include "site/invitations.h"

namespace sheaf::site {

class Enroller {
 public:
  Enroller(Gate& gate, const std::optional<Doorway>& doorway, Driver& driver,
           Seconds certificate_life)
      : gate_(gate),
        doorway_(doorway),
        driver_(driver),
        state_(driver.state()),
        life_(certificate_life) {}

  [[nodiscard]] std::vector<Route> routes();

 private:
  [[nodiscard]] Result<void> join(const Call& call);
  [[nodiscard]] Result<void> renew(const Call& call);
  [[nodiscard]] Result<void> describe(const Call& call);

  [[nodiscard]] Result<store::MemberRecord> enrol(store::InvitationRecord invitation,
                                                  const Application& application, std::string key);
  [[nodiscard]] Result<store::MemberRecord> return_of(store::MemberRecord member,
                                                      store::InvitationRecord invitation,
                                                      std::string key);
  [[nodiscard]] Result<std::string> node_name(const Invitation& invitation,
                                              const Application& application) const;
  [[nodiscard]] Result<store::UserRecord> user_for(const Invitation& invitation,
                                                   const Application& application) const;
  [[nodiscard]] Result<Grant> grant(const store::MemberRecord& member,
                                    const Application& application);

  Gate& gate_;
  const std::optional<Doorway>& doorway_;
  Driver& driver_;
  const core::SiteState& state_;
  Seconds life_;
};

}  // namespace sheaf::site
