// letters.h: sends one bundle of notices, through sendmail or to a webhook.
#pragma once

#include "formats/config.h"
#include "model/monitoring.h"

namespace sheaf::site {

// A destination is this and an address, or a webhook's URL.
inline constexpr std::string_view kMailto = "mailto:";

// For mail to this address, or with none to the user's account, if the site can send there.
[[nodiscard]] Result<std::string> mail_destination(const NotifySettings& settings, const User& user,
                                                   const std::string& address);
// Of each address in a job's list, or of its user if that is empty.
[[nodiscard]] std::vector<Result<std::string>> mail_destinations(const NotifySettings& settings,
                                                                 const User& user,
                                                                 const std::string& list);
// The settings may have changed since it was given.
[[nodiscard]] Result<void> check_destination(const NotifySettings& settings,
                                             const std::string& destination);
// Without the path of a URL, which may be a secret.
[[nodiscard]] std::string destination_in_words(const std::string& destination);

// "job 12 'fold' failed: ...", or "3 jobs ended, 1 job failed"
[[nodiscard]] std::string summary_of(const Bundle& bundle);

// Blocks.
[[nodiscard]] Result<void> send_bundle(const NotifySettings& settings,
                                       const std::string& destination, const Bundle& bundle);

}  // namespace sheaf::site
