#include "store/store.h"

#include <fmt/core.h>

#include "store/database.h"
#include "store/loader.h"
#include "store/schema.h"
#include "store/writer.h"

namespace sheaf::store {

Result<Store> Store::open(const std::string& path) try {
  Store store;
  store.database_ = std::make_shared<Database>(path, Database::Access::write);
  Database& db = *store.database_;
  db.run_script("PRAGMA synchronous = FULL");
  migrate(db, path, schema_steps());
  // A burst must not leave a large log behind.
  db.run_script("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216");
  store.site_id_ = db.one<std::string>("SELECT id FROM site").value_or("");
  return store;
} catch (const Failure& failure) {
  return fail(ErrorCode::storage,
              fmt::format("cannot open the store {}: {}", path, failure.what()));
}

Result<void> Store::commit(std::span<const Change> changes) {
  return database_->transaction([&] { write(*database_, site_id_, changes); });
}

Result<Loaded> Store::load(Instant now) {
  return database_->transaction([&] { return read_snapshot(*database_, site_id_, now); });
}

}  // namespace sheaf::store
