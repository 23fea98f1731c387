// examination.h: the site's own part of `sheaf doctor`.
#pragma once

#include "core/troubles.h"
#include "formats/config.h"
#include "model/monitoring.h"
#include "site/driver.h"

namespace sheaf::site {

// What is amiss, and for each subject with nothing amiss, a line that says so.
[[nodiscard]] std::vector<Finding> examine(const Driver& driver, const SiteSettings& settings,
                                           const std::vector<core::Trouble>& troubles,
                                           const std::vector<std::string>& undelivered);

}  // namespace sheaf::site
