// expr.h: a parsed ClassAd expression. Immutable, cheap to copy, and safe to share between threads.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace sheaf::classad {

inline constexpr std::size_t kMaxLength = 65'536;  // Of an expression's text, in bytes.
inline constexpr int kMaxDepth = 200;              // Of brackets and operators within each other.

class Value;
struct Syntax;

class Expr {
 public:
  Expr();                             // `undefined`
  explicit Expr(const Value& value);  // A constant.
  explicit Expr(std::shared_ptr<const Syntax> syntax) : syntax_(std::move(syntax)) {}

  // On one line with regular spacing, however it was typed. Parsing it gives the same expression.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] const Syntax& syntax() const { return *syntax_; }

 private:
  std::shared_ptr<const Syntax> syntax_;
};

// An error gives the column and the cause. An unknown function is no error here: calling it gives
// `error`, as the language says.
[[nodiscard]] Result<Expr> parse(std::string_view text);

// For what a person has just written: also refuses an unknown function, naming the nearest known
// one, a call with the wrong number of arguments, and an escape such as "\d" that loses its
// backslash.
[[nodiscard]] Result<Expr> parse_checked(std::string_view text);

// Whether this can be written as an attribute's name without quotes.
[[nodiscard]] bool is_plain_name(std::string_view name);

// The string literal whose value is `text`. The language has none for a text with a NUL in it.
[[nodiscard]] std::string quote(std::string_view text);

}  // namespace sheaf::classad
