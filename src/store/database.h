// database.h: a SQLite connection with cached statements and typed values. For this folder only.
//
// Failures are thrown, and transaction() turns them into values at the folder's edge. One thread
// uses a connection at a time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "base/enum.h"
#include "base/result.h"
#include "base/time.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sheaf::store {

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The database works, but a stored value makes no sense.
struct Damage : Failure {
  using Failure::Failure;
};

// The notice that a start gives of a record that it passes over. `whose` is "node 7".
[[nodiscard]] std::string damage_notice(std::string_view whose);

struct Blob {
  std::string_view bytes;
};

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

// A statement being run. Columns are read from left to right.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
  Rows(Rows&& other) noexcept : statement_(std::exchange(other.statement_, nullptr)) {}
  ~Rows();

  [[nodiscard]] bool next();

  template <class T>
  [[nodiscard]] T get() {
    if constexpr (kIsOptional<T>) {
      if (skip_null()) return std::nullopt;
      return get<typename T::value_type>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      return std::string(get_text());
    } else if constexpr (std::is_same_v<T, Instant>) {
      return Instant{get<Duration>()};
    } else if constexpr (std::is_same_v<T, double>) {
      return get_real();
    } else if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      const auto value = named<T>(get_text());
      if (!value) throw Damage("a stored name is not known");
      return *value;
    } else {
      return static_cast<T>(get_integer());
    }
  }

 private:
  friend class Database;

  template <class T>
  void bind(const T& value) {
    if constexpr (kIsOptional<T>) {
      value ? bind(*value) : bind_null();
    } else if constexpr (std::is_same_v<T, Blob>) {
      bind_blob(value.bytes);
    } else if constexpr (std::is_convertible_v<T, std::string_view>) {
      bind_text(value);
    } else if constexpr (std::is_same_v<T, Instant>) {
      bind(value.time_since_epoch());
    } else if constexpr (std::is_same_v<T, double>) {
      bind_real(value);
    } else if constexpr (std::is_same_v<T, Duration>) {
      bind_integer(value.count());
    } else if constexpr (boost::describe::has_describe_enumerators<T>::value) {
      bind_text(name_of(value));
    } else {
      bind_integer(static_cast<std::int64_t>(value));
    }
  }

  void bind_null() { ++parameter_; }
  void bind_integer(std::int64_t value);
  void bind_real(double value);
  void bind_text(std::string_view text);
  void bind_blob(std::string_view bytes);
  bool skip_null();
  std::int64_t get_integer();
  double get_real();
  std::string_view get_text();

  sqlite3_stmt* statement_;
  int parameter_ = 0;
  int column_ = 0;
};

class Database {
 public:
  enum class Access : std::uint8_t { read, write };
  Database(const std::string& path, Access access);

  // `sql` must be a literal: its address is the key of the cached statement.
  template <class... Values>
  [[nodiscard]] Rows query(const char* sql, const Values&... values) {
    Rows rows(prepared(sql));
    (rows.bind(values), ...);
    return rows;
  }

  template <class... Values>
  void run(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    while (rows.next()) continue;
  }

  // The first column of the first row, if there is one.
  template <class T, class... Values>
  [[nodiscard]] std::optional<T> one(const char* sql, const Values&... values) {
    Rows rows = query(sql, values...);
    if (!rows.next()) return std::nullopt;
    return rows.get<T>();
  }

  void run_script(const std::string& sql);

  // As it is at one moment, whoever is writing. The copy is whole and on disk, or absent.
  void copy_to(const std::string& path);

  // Runs `work` in one transaction, which a failure rolls back.
  template <class Work>
  [[nodiscard]] auto transaction(Work work) -> Result<decltype(work())> {
    try {
      run(access_ == Access::write ? "BEGIN IMMEDIATE" : "BEGIN");
      if constexpr (std::is_void_v<decltype(work())>) {
        work();
        run("COMMIT");
        return {};
      } else {
        auto value = work();
        run("COMMIT");
        return value;
      }
    } catch (const Failure& failure) {
      roll_back();
      return fail(ErrorCode::storage, failure.what());
    }
  }

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);
  void roll_back();

  Access access_;
  std::unique_ptr<sqlite3, Closer> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace sheaf::store
