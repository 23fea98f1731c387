// schema.h: the tables, and the steps that bring an older database up to them.
#pragma once

#include <span>
#include <string>

#include "store/database.h"

namespace sheaf::store {

// Of a site's store. Step N takes it from format N to N + 1.
[[nodiscard]] std::span<const char* const> schema_steps();

// Takes all of the steps that it lacks, or none, and first copies it to PATH.format-N. Throws, and
// leaves it untouched, if a newer version wrote it.
void migrate(Database& database, const std::string& path, std::span<const char* const> steps);

}  // namespace sheaf::store
