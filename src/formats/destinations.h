// destinations.h: the addresses that notices may go to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace sheaf {

// An account's name, or "name@domain". What passes is neither an option, a file nor a command to
// sendmail, and is one word in a header. A domain covers those beneath it.
[[nodiscard]] Result<void> check_mail_address(
    std::string_view address, const std::optional<std::vector<std::string>>& domains);

// Of HTTP or HTTPS, and with nothing that could lead out from under its beginning.
[[nodiscard]] Result<void> check_plain_url(std::string_view url);
// It must be one of those allowed, or lie beneath one.
[[nodiscard]] Result<void> check_webhook(std::string_view url,
                                         const std::vector<std::string>& allowed);

// Whether "host" or "host:port" can only be this machine.
[[nodiscard]] bool names_loopback(std::string_view address);

}  // namespace sheaf
