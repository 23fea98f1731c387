#include "store/registry.h"

#include <unistd.h>

#include <array>

#include "base/json_codec.h"
#include "model/user.h"
#include "store/database.h"
#include "store/schema.h"

namespace sheaf::store {
namespace {

constexpr std::array kSteps{R"sql(
CREATE TABLE invitations (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE members (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE users (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
)sql"};

// Changes are rare, so no connection is kept between them.
template <class Work>
Result<void> in_transaction(const std::string& path, Work work) {
  const auto done = [&]() -> Result<void> {
    try {
      Database db(path, Database::Access::write);
      db.run_script("PRAGMA synchronous = EXTRA");
      migrate(db, path, kSteps);
      return db.transaction([&] { work(db); });
    } catch (const Failure& failure) {
      return fail(ErrorCode::storage, failure.what());
    }
  }();
  return done.map_error(
      [&](Error error) { return located("cannot use " + path, std::move(error)); });
}

// A damaged record is not passed over, because it may be the one that keeps somebody out.
template <class Record>
void load(Rows rows, std::vector<Record>& records) {
  while (rows.next()) {
    auto record = from_json<Record>(rows.get<std::string>());
    if (!record) throw Damage("a record is damaged: " + record.error().message);
    records.push_back(*std::move(record));
  }
}

template <class Record>
void store(Database& db, const char* sql, const std::vector<Record>& records) {
  for (const Record& record : records) db.run(sql, record.id, to_json(record));
}

}  // namespace

Result<Registry> Registry::open(std::string path) {
  Registry registry;
  registry.path_ = std::move(path);
  if (access(registry.path_.c_str(), F_OK) != 0 && errno == ENOENT) return registry;
  Changes all;
  SHEAF_TRY(in_transaction(registry.path_, [&](Database& db) {
    load(db.query("SELECT record FROM invitations"), all.invitations);
    load(db.query("SELECT record FROM members"), all.members);
    load(db.query("SELECT record FROM users"), all.users);
  }));
  registry.adopt(all);
  return registry;
}

Result<void> Registry::save(const Changes& changes) {
  SHEAF_TRY(in_transaction(path_, [&](Database& db) {
    store(db, "REPLACE INTO invitations VALUES (?, ?)", changes.invitations);
    store(db, "REPLACE INTO members VALUES (?, ?)", changes.members);
    store(db, "REPLACE INTO users VALUES (?, ?)", changes.users);
  }));
  adopt(changes);
  return {};
}

void Registry::adopt(const Changes& changes) {
  for (const InvitationRecord& record : changes.invitations) invitations_[record.id] = record;
  for (const UserRecord& record : changes.users) users_[record.id] = record;
  for (const MemberRecord& record : changes.members) {
    const MemberRecord old = std::exchange(members_[record.id], record);
    holders_.erase(old.key);
    holders_.erase(old.earlier_key);
    for (const std::string& key : {record.key, record.earlier_key}) {
      if (!key.empty()) holders_[key] = record.id;
    }
  }
}

const MemberRecord* Registry::holder_of(const std::string& key) const {
  const auto found = holders_.find(key);
  return found == holders_.end() ? nullptr : &members_.at(found->second);
}

const UserRecord* Registry::user(std::uint32_t id) const {
  const auto found = users_.find(id);
  return found == users_.end() ? nullptr : &found->second;
}

const UserRecord* Registry::user_named(std::string_view name) const {
  for (const auto& [id, record] : users_) {
    if (record.name == name) return &record;
  }
  return nullptr;
}

std::uint32_t Registry::next_guest() const {
  return std::max(users_.empty() ? 0 : users_.rbegin()->first + 1, User::kFirstGuest);
}

}  // namespace sheaf::store
