#include "store/database.h"

#include <fmt/core.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cstring>

#include "base/posix.h"

namespace sheaf::store {
namespace {

constexpr int kBusyTimeoutMs = 5000;

void check(sqlite3* connection, int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  std::string message = sqlite3_errmsg(connection);
  const int number = sqlite3_system_errno(connection);
  if (number != 0 && (status == SQLITE_IOERR || status == SQLITE_CANTOPEN)) {
    message += fmt::format(" ({})", std::strerror(number));
  }
  throw Failure(message);
}

void check(sqlite3_stmt* statement, int status) { check(sqlite3_db_handle(statement), status); }

// SQLite reads a null pointer as NULL, not as the empty string.
const char* start_of(std::string_view text) { return text.empty() ? "" : text.data(); }

}  // namespace

std::string damage_notice(std::string_view whose) {
  return fmt::format("the record of {} is damaged, and ignored", whose);
}

Rows::~Rows() {
  if (statement_ == nullptr) return;
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
}

bool Rows::next() {
  column_ = 0;
  const int status = sqlite3_step(statement_);
  check(statement_, status);
  return status == SQLITE_ROW;
}

void Rows::bind_integer(std::int64_t value) {
  check(statement_, sqlite3_bind_int64(statement_, ++parameter_, value));
}

void Rows::bind_real(double value) {
  check(statement_, sqlite3_bind_double(statement_, ++parameter_, value));
}

void Rows::bind_text(std::string_view text) {
  check(statement_, sqlite3_bind_text64(statement_, ++parameter_, start_of(text), text.size(),
                                        SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Rows::bind_blob(std::string_view bytes) {
  check(statement_, sqlite3_bind_blob64(statement_, ++parameter_, start_of(bytes), bytes.size(),
                                        SQLITE_TRANSIENT));
}

bool Rows::skip_null() {
  if (sqlite3_column_type(statement_, column_) != SQLITE_NULL) return false;
  ++column_;
  return true;
}

std::int64_t Rows::get_integer() { return sqlite3_column_int64(statement_, column_++); }

double Rows::get_real() { return sqlite3_column_double(statement_, column_++); }

std::string_view Rows::get_text() {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column_));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}

Database::Database(const std::string& path, Access access) : access_(access) {
  // Its count of the memory in use takes a lock for every allocation.
  [[maybe_unused]] static const int configured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int mode =
      access == Access::write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &opened, mode | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check(opened, status);
  sqlite3_busy_timeout(opened, kBusyTimeoutMs);
}

void Database::run_script(const std::string& sql) {
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::copy_to(const std::string& path) {
  const std::string partial = path + ".partial";
  unlink(partial.c_str());
  const Result<void> done = [&]() -> Result<void> {
    try {
      run("VACUUM INTO ?", partial);
    } catch (const Failure& failure) {
      return fail(ErrorCode::storage, failure.what());
    }
    return put_in_place(partial, path);
  }();
  if (done) return;
  unlink(partial.c_str());
  throw Failure(fmt::format("cannot copy it to {}: {}", path, done.error().message));
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* made = nullptr;
    check(connection_.get(), sqlite3_prepare_v2(connection_.get(), sql, -1, &made, nullptr));
    statement.reset(made);
  }
  return statement.get();
}

// Fails harmlessly where the error has already ended the transaction.
void Database::roll_back() {
  sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close_v2(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

}  // namespace sheaf::store
