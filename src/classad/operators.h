// operators.h: what the operators make of values. Operands of the wrong type give `error`.
#pragma once

#include "classad/syntax.h"

namespace sheaf::classad {

[[nodiscard]] Value operate(char unary, const Value& operand);
[[nodiscard]] Value operate(Operator op, const Value& left, const Value& right);

// Whether the right operand makes no difference, so that it need not be evaluated.
[[nodiscard]] bool settles(Operator op, const Value& left);

// How `&&`, `||`, `!` and `?` read a value: as a boolean, `undefined` or `error`.
[[nodiscard]] Value truth_of(const Value& value);

}  // namespace sheaf::classad
