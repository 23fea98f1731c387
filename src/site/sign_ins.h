// sign_ins.h: turns a link's code or a password into a session, or into a token for `sheaf login`.
//
// A session is a bearer token and never a cookie, so no other page can make a browser show it.
#pragma once

#include "model/portal.h"
#include "net/crew.h"
#include "site/gate.h"
#include "site/invitations.h"
#include "site/throttle.h"

namespace sheaf::site {

class SignIns {
 public:
  SignIns(net::Loop& loop, Gate& gate, const std::optional<Doorway>& doorway,
          const SiteSettings& settings);

  [[nodiscard]] std::vector<Route> routes();

 private:
  using Then = std::function<Result<void>(const Caller&)>;

  [[nodiscard]] Result<void> sign_in(const Call& call);
  [[nodiscard]] Result<void> log_in(const Call& call);
  [[nodiscard]] Result<void> open_session(const Call& call, const Caller& caller);
  // Calls back only if it is right, and otherwise refuses the call.
  [[nodiscard]] Result<void> with_password(const Call& call, const SignIn& given, Then then);

  Gate& gate_;
  const std::optional<Doorway>& doorway_;
  const SiteSettings& settings_;
  Throttle callers_;
  Throttle guesses_;  // At one name by one caller, who thus cannot use up the name's own tries.
  Throttle names_;
  net::Crew crew_;
};

}  // namespace sheaf::site
