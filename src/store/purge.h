// purge.h: deletes what has been kept for long enough. SQLite uses the room again.
#pragma once

#include <optional>

#include "model/records.h"
#include "store/database.h"

namespace sheaf::store {

// Does a bounded amount of work, so that no commit waits long for it. A job stays while its
// workflow or parent does, while a child goes on, and while a node or its home site has more to say
// of it.
void write(Database& db, const Purge& purge);

[[nodiscard]] bool has_work(Database& db, const Purge& purge);

}  // namespace sheaf::store
