// writer.h: turns changes into rows. For this folder only.
#pragma once

#include <span>
#include <string>

#include "model/records.h"
#include "store/database.h"

namespace sheaf::store {

// Inside a transaction. `site` is the site's id.
void write(Database& db, const std::string& site, std::span<const Change> changes);

}  // namespace sheaf::store
