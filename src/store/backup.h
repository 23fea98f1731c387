// backup.h: copies a site's databases as they are at one moment, whether or not the site is up.
#pragma once

#include <string>

#include "base/result.h"
#include "base/time.h"

namespace sheaf::store {

// The copy knows that it is one (Counters::backup_time), and so does any site that starts from it.
[[nodiscard]] Result<void> back_up_store(const std::string& from, const std::string& to,
                                         Instant now);

[[nodiscard]] Result<void> back_up_registry(const std::string& from, const std::string& to);

}  // namespace sheaf::store
