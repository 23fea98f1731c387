// analysis.h: what can be told about an expression without evaluating it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "classad/ad.h"
#include "classad/expr.h"
#include "classad/value.h"

namespace sheaf::classad {

// The operands of the outermost `&&`s, left to right, without their enclosing parentheses.
// `(a && (b || c)) && d` gives `a`, `b || c` and `d`. There is always at least one.
[[nodiscard]] std::vector<Expr> clauses(const Expr& expr);

enum class Side : std::uint8_t {
  either,  // A bare name: MY's if it has one, else TARGET's.
  my,
  target,
};

struct Reference {
  Side side = Side::either;
  std::string name;  // As it was first spelled. Of `TARGET.Gpu.Model`, this is "Gpu".
};

// Errs towards too much: the value depends on nothing but these, and on what they mention in turn.
struct Mentions {
  std::vector<Reference> attributes;  // In order of appearance, each once whatever its case.
  bool time = false;                  // It reads the time.
  bool unknown_names = false;         // It may read any attribute, as with eval() or `TARGET[x]`.
};

[[nodiscard]] Mentions mentions(const Expr& expr);

// The expression as far as `my` and the time settle it: what is left depends on the target alone.
// Of && and ||, operands that no longer matter are dropped, which keeps the truth of the whole.
[[nodiscard]] Expr settled(const Expr& expr, const Ad& my, Instant now);

enum class Relation : std::uint8_t {
  less,
  less_or_equal,
  equal,
  not_equal,
  greater_or_equal,
  greater,
  identical,
  not_identical,
};

// "<", "=?="
[[nodiscard]] std::string_view symbol_of(Relation relation);

struct Comparison {
  Reference attribute;
  Relation relation = Relation::equal;
  Value constant;
};

// Recognises `attribute OP constant`, and turns `constant OP attribute` round. The constant may be
// any expression that mentions nothing, such as `4 * 1024`.
[[nodiscard]] std::optional<Comparison> as_comparison(const Expr& expr);

}  // namespace sheaf::classad
