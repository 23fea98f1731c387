// audit.h: reads the audit log, and notes changes of configuration. Routes write to it through
// Call::audit.
#pragma once

#include "formats/config.h"
#include "site/driver.h"
#include "site/route.h"
#include "store/reader.h"

namespace sheaf::site {

[[nodiscard]] Route audit_route(store::Archive& archive);

// At a start: puts on record a policy or settings that are not those last on record.
[[nodiscard]] Result<void> audit_configuration(Driver& driver, store::Archive& archive,
                                               const SiteSettings& settings,
                                               const std::string& owner);

// Tells one policy from another.
[[nodiscard]] std::string digest_of(const Policy& policy);
// "changed queue short, added project folding"
[[nodiscard]] std::string differences(const Policy& before, const Policy& after);

}  // namespace sheaf::site
