// value.h: what a ClassAd expression evaluates to. Immutable and cheap to copy.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "classad/expr.h"

namespace sheaf::classad {

class Ad;
struct Scope;

enum class Type : std::uint8_t {
  undefined,
  error,
  boolean,
  integer,
  real,
  string,
  absolute_time,
  relative_time,
  list,
  ad,
};

// "integer", "absolute time"
[[nodiscard]] std::string_view name_of(Type type);

struct AbsoluteTime {
  std::int64_t seconds = 0;  // Since 1970 began in UTC.
  std::int32_t offset = 0;   // Of the zone that it is written in, in seconds east of UTC.
  bool operator==(const AbsoluteTime&) const = default;
};

struct RelativeTime {
  double seconds = 0;
  bool operator==(const RelativeTime&) const = default;
};

class Value {
 public:
  Value() = default;  // `undefined`
  [[nodiscard]] static Value error();
  [[nodiscard]] static Value boolean(bool truth);
  [[nodiscard]] static Value integer(std::int64_t number);
  [[nodiscard]] static Value real(double number);
  [[nodiscard]] static Value string(std::string text);
  [[nodiscard]] static Value time(AbsoluteTime time);
  [[nodiscard]] static Value time(RelativeTime time);
  [[nodiscard]] static Value list(std::span<const Value> items);

  // The members of a list or an ad stay expressions until something asks for them. While an
  // evaluation lasts, `scope` says where their names are looked up.
  [[nodiscard]] static Value list(std::shared_ptr<const std::vector<Expr>> items,
                                  const Scope* scope);
  [[nodiscard]] static Value ad(std::shared_ptr<const Ad> ad, const Scope* scope = nullptr);
  [[nodiscard]] const Scope* scope() const;

  [[nodiscard]] Type type() const { return static_cast<Type>(held_.index()); }
  [[nodiscard]] bool is_undefined() const { return type() == Type::undefined; }
  [[nodiscard]] bool is_error() const { return type() == Type::error; }

  // How a requirement is read: `true`, or any number but zero.
  [[nodiscard]] bool is_true() const;
  // How a rank is read: an integer, a real, or a boolean as 0 or 1. May be infinite or NaN.
  [[nodiscard]] std::optional<double> as_number() const;

  // Null when the value has another type: these convert nothing.
  [[nodiscard]] const bool* if_boolean() const { return std::get_if<bool>(&held_); }
  [[nodiscard]] const std::int64_t* if_integer() const { return std::get_if<std::int64_t>(&held_); }
  [[nodiscard]] const double* if_real() const { return std::get_if<double>(&held_); }
  [[nodiscard]] const std::string* if_string() const;
  [[nodiscard]] const AbsoluteTime* if_absolute_time() const;
  [[nodiscard]] const RelativeTime* if_relative_time() const;
  [[nodiscard]] const std::vector<Expr>* if_list() const;
  [[nodiscard]] const Ad* if_ad() const;

  // In ClassAd syntax, on one line, as HTCondor's library prints it: 0.5 is 5.000000000000000E-01.
  // Expr(value).text() is easier to read.
  [[nodiscard]] std::string text() const;

 private:
  struct Failed {};
  template <class T>
  struct Scoped {
    std::shared_ptr<const T> members;
    const Scope* scope = nullptr;
  };
  using List = Scoped<std::vector<Expr>>;
  // In the order of Type.
  using Held = std::variant<std::monostate, Failed, bool, std::int64_t, double,
                            std::shared_ptr<const std::string>, AbsoluteTime, RelativeTime, List,
                            Scoped<Ad>>;

  explicit Value(Held held) : held_(std::move(held)) {}

  Held held_;
};

}  // namespace sheaf::classad
