#include "classad/operators.h"

#include <cmath>
#include <compare>
#include <limits>

#include "classad/times.h"

namespace sheaf::classad {
namespace {

using Integer = std::int64_t;
using Bits = std::uint64_t;  // Wraps round where an Integer would overflow.

Value wrapped(Bits bits) { return Value::integer(static_cast<Integer>(bits)); }

std::optional<Integer> whole_number(const Value& value) {
  if (const bool* truth = value.if_boolean()) return *truth ? 1 : 0;
  if (const Integer* number = value.if_integer()) return *number;
  return std::nullopt;
}

// `decisive` is the operand that gives the answer alone: true for `||`, false for `&&`.
Value logic(bool decisive, const Value& left, const Value& right) {
  const Value a = truth_of(left);
  const Value b = truth_of(right);
  for (const Value* side : {&a, &b}) {
    const bool* truth = side->if_boolean();
    if (side->is_error() || (truth != nullptr && *truth == decisive)) return *side;
  }
  return a.is_undefined() ? a : b;
}

// Empty when they cannot be compared.
std::optional<std::partial_ordering> order(const Value& left, const Value& right) {
  if (const auto a = whole_number(left), b = whole_number(right); a && b) return *a <=> *b;
  if (const auto a = left.as_number(), b = right.as_number(); a && b) return *a <=> *b;
  if (const auto *a = left.if_string(), *b = right.if_string(); a && b) {
    return compare_ignoring_case(*a, *b) <=> 0;
  }
  if (const auto *a = left.if_absolute_time(), *b = right.if_absolute_time(); a && b) {
    return a->seconds <=> b->seconds;
  }
  if (const auto *a = left.if_relative_time(), *b = right.if_relative_time(); a && b) {
    return a->seconds <=> b->seconds;
  }
  return std::nullopt;
}

Value comparison(Operator op, const Value& left, const Value& right) {
  const std::optional<std::partial_ordering> ordering = order(left, right);
  if (!ordering) return Value::error();
  switch (op) {
    case Operator::less:
      return Value::boolean(std::is_lt(*ordering));
    case Operator::less_or_equal:
      return Value::boolean(std::is_lteq(*ordering));
    case Operator::greater:
      return Value::boolean(std::is_gt(*ordering));
    case Operator::greater_or_equal:
      return Value::boolean(std::is_gteq(*ordering));
    default:
      return Value::boolean(std::is_eq(*ordering) == (op == Operator::equal));
  }
}

Value identity(const Value& left, const Value& right) {
  if (left.type() != right.type()) return Value::boolean(false);
  if (left.is_undefined() || left.is_error()) return Value::boolean(true);
  if (const auto* text = left.if_string()) return Value::boolean(*text == *right.if_string());
  if (const auto* time = left.if_absolute_time()) {
    return Value::boolean(*time == *right.if_absolute_time());
  }
  return comparison(Operator::equal, left, right);
}

Value bitwise(Operator op, const Value& left, const Value& right) {
  const Integer* a = left.if_integer();
  const Integer* b = right.if_integer();
  if (a == nullptr || b == nullptr) return Value::error();
  if (op == Operator::bit_or) return Value::integer(*a | *b);
  if (op == Operator::bit_xor) return Value::integer(*a ^ *b);
  if (op == Operator::bit_and) return Value::integer(*a & *b);
  if (*b < 0 || *b >= std::numeric_limits<Bits>::digits) return Value::error();
  if (op == Operator::shift_right) return Value::integer(*a >> *b);
  const auto bits = static_cast<Bits>(*a);
  return wrapped(op == Operator::shift_left ? bits << *b : bits >> *b);
}

Value integer_arithmetic(Operator op, Integer a, Integer b) {
  if (op == Operator::add) return wrapped(static_cast<Bits>(a) + static_cast<Bits>(b));
  if (op == Operator::subtract) return wrapped(static_cast<Bits>(a) - static_cast<Bits>(b));
  if (op == Operator::multiply) return wrapped(static_cast<Bits>(a) * static_cast<Bits>(b));
  if (b == 0) return Value::error();
  // The one quotient that does not fit would stop the processor.
  if (a == std::numeric_limits<Integer>::min() && b == -1) ++a;
  return Value::integer(op == Operator::divide ? a / b : a % b);
}

Value real_arithmetic(Operator op, double a, double b) {
  if (op == Operator::remainder) return Value::error();
  const double result = op == Operator::add        ? a + b
                        : op == Operator::subtract ? a - b
                        : op == Operator::multiply ? a * b
                                                   : a / b;
  // As in HTCondor, which lets minus infinity and NaN pass.
  return result == HUGE_VAL ? Value::error() : Value::real(result);
}

Value time_arithmetic(Operator op, const Value& left, const Value& right) {
  const AbsoluteTime* instant = left.if_absolute_time();
  const RelativeTime* span = left.if_relative_time();
  const RelativeTime* change = right.if_relative_time();
  if (change != nullptr && (op == Operator::add || op == Operator::subtract)) {
    const double step = op == Operator::add ? change->seconds : -change->seconds;
    if (span != nullptr) return relative_time(span->seconds + step);
    if (instant == nullptr) return Value::error();
    return absolute_time(static_cast<double>(instant->seconds) + std::trunc(step), instant->offset);
  }
  if (const AbsoluteTime* since = right.if_absolute_time(); instant && since) {
    if (op != Operator::subtract) return Value::error();
    return relative_time(static_cast<double>(instant->seconds - since->seconds));
  }
  if (const auto factor = right.as_number(); span && factor && right.type() != Type::boolean) {
    if (op == Operator::multiply) return relative_time(span->seconds * *factor);
    if (op == Operator::divide) return relative_time(span->seconds / *factor);
  }
  return Value::error();
}

Value arithmetic(Operator op, const Value& left, const Value& right) {
  if (const auto a = whole_number(left), b = whole_number(right); a && b) {
    return integer_arithmetic(op, *a, *b);
  }
  if (const auto a = left.as_number(), b = right.as_number(); a && b) {
    return real_arithmetic(op, *a, *b);
  }
  const bool turned = (op == Operator::add && right.type() == Type::absolute_time) ||
                      (op == Operator::multiply && right.type() == Type::relative_time);
  return turned ? time_arithmetic(op, right, left) : time_arithmetic(op, left, right);
}

// For the operators that have no value unless both operands have one.
Value strictly(Value (*apply)(Operator, const Value&, const Value&), Operator op, const Value& left,
               const Value& right) {
  if (left.is_error() || right.is_error()) return Value::error();
  if (left.is_undefined() || right.is_undefined()) return {};
  return apply(op, left, right);
}

}  // namespace

Value operate(char unary, const Value& operand) {
  if (operand.is_undefined()) return operand;
  if (unary == '!')
    return operand.as_number() ? Value::boolean(!operand.is_true()) : Value::error();
  const Integer* whole = operand.if_integer();
  if (unary == '~') return whole != nullptr ? Value::integer(~*whole) : Value::error();
  const bool plus = unary == '+';
  if (whole != nullptr) return plus ? operand : wrapped(-static_cast<Bits>(*whole));
  if (const double* real = operand.if_real()) return plus ? operand : Value::real(-*real);
  if (const auto* span = operand.if_relative_time()) {
    return plus ? operand : relative_time(-span->seconds);
  }
  return Value::error();
}

Value operate(Operator op, const Value& left, const Value& right) {
  switch (op) {
    case Operator::logical_or:
    case Operator::logical_and:
      return logic(op == Operator::logical_or, left, right);
    case Operator::elvis:
      return left.is_undefined() ? right : left;
    case Operator::identical:
      return identity(left, right);
    case Operator::not_identical:
      return operate('!', identity(left, right));
    case Operator::equal:
    case Operator::not_equal:
    case Operator::less:
    case Operator::less_or_equal:
    case Operator::greater:
    case Operator::greater_or_equal:
      return strictly(comparison, op, left, right);
    case Operator::bit_or:
    case Operator::bit_xor:
    case Operator::bit_and:
    case Operator::shift_left:
    case Operator::shift_right:
    case Operator::shift_right_unsigned:
      return strictly(bitwise, op, left, right);
    case Operator::add:
    case Operator::subtract:
    case Operator::multiply:
    case Operator::divide:
    case Operator::remainder:
      return strictly(arithmetic, op, left, right);
  }
  return Value::error();
}

bool settles(Operator op, const Value& left) {
  if (op == Operator::logical_or) return left.is_true();
  if (op == Operator::logical_and) return left.as_number() == 0.0;
  return op == Operator::elvis && !left.is_undefined();
}

Value truth_of(const Value& value) {
  if (value.is_undefined()) return value;
  return value.as_number() ? Value::boolean(value.is_true()) : Value::error();
}

}  // namespace sheaf::classad
