#include "store/backup.h"

#include <fmt/core.h>

#include "store/database.h"

namespace sheaf::store {
namespace {

template <class Finish>
Result<void> copy(const std::string& from, const std::string& to, Finish finish) try {
  Database(from, Database::Access::read).copy_to(to);
  Database copied(to, Database::Access::write);
  finish(copied);
  return {};
} catch (const Failure& failure) {
  return fail(ErrorCode::storage, fmt::format("cannot back up {}: {}", from, failure.what()));
}

}  // namespace

Result<void> back_up_store(const std::string& from, const std::string& to, Instant now) {
  // It may be a copy already, from which no site has started yet.
  return copy(from, to, [&](Database& db) {
    db.run("UPDATE site SET backup_time = coalesce(backup_time, ?)", now);
  });
}

Result<void> back_up_registry(const std::string& from, const std::string& to) {
  return copy(from, to, [](Database& /*as it is*/) {});
}

}  // namespace sheaf::store
