// store.h: the one writer of a site's database. What commit() has returned from survives a crash.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/records.h"

namespace sheaf::store {

class Database;

struct Loaded {
  Snapshot snapshot;
  std::vector<std::string> notices;  // One for each record that had to be set aside.
};

class Store {
 public:
  // Makes the database if there is none.
  [[nodiscard]] static Result<Store> open(const std::string& path);

  [[nodiscard]] const std::string& site_id() const { return site_id_; }

  // All of the changes, or none.
  [[nodiscard]] Result<void> commit(std::span<const Change> changes);

  // A job whose records make no sense is ended as failed, and a copy of them is kept.
  [[nodiscard]] Result<Loaded> load(Instant now);

 private:
  std::shared_ptr<Database> database_;
  std::string site_id_;
};

}  // namespace sheaf::store
