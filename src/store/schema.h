// schema.h: the tables, and the steps that bring an older database up to them.
#pragma once

#include "store/database.h"

namespace sheaf::store {

// Refuses, untouched, a database that a newer version wrote. A new one gets `fresh_site_id`.
[[nodiscard]] Result<void> migrate(Database& database, const std::string& fresh_site_id);

}  // namespace sheaf::store
