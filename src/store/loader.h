// loader.h: turns rows into what the core starts from. For this folder only.
#pragma once

#include <string>

#include "store/database.h"
#include "store/store.h"

namespace sheaf::store {

// Inside a transaction that may write, since damaged jobs are set aside. `site` is the site's id.
[[nodiscard]] Loaded read_snapshot(Database& db, const std::string& site, Instant now);

}  // namespace sheaf::store
