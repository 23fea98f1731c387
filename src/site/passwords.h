// passwords.h: asks PAM whether a password is right, in a process of its own.
//
// PAM's modules may hang, crash or fork, and an idle site should not carry them.
#pragma once

#include <string>

#include "base/result.h"

namespace sheaf::site {

// Gives the account's name as PAM spells it. Blocks. `service` may also be the path of its file.
[[nodiscard]] Result<std::string> check_password(const std::string& service,
                                                 const std::string& user,
                                                 const std::string& password);

// The other end, which is `sheafd password`.
[[nodiscard]] Result<void> run_password_check();

}  // namespace sheaf::site
