// Conversion to numbers, rounding and powers.

#include <array>
#include <cmath>
#include <cstdlib>

#include "base/text.h"
#include "classad/functions.h"
#include "classad/operators.h"

namespace sheaf::classad {
namespace {

// Drops the fraction.
Value whole(double number) {
  constexpr double kBeyond = 0x1p63;
  const bool fits = number >= -kBeyond && number < kBeyond;
  return fits ? Value::integer(static_cast<std::int64_t>(number)) : Value::error();
}

Value rounded(const Value& value, double (*round)(double)) {
  // A real would lose the last digits of a large integer.
  if (value.type() == Type::integer) return value;
  if (const std::string* text = value.if_string()) {
    if (const auto exact = parse_integer<std::int64_t>(*text)) return Value::integer(*exact);
  }
  const std::optional<double> number = to_real(value).as_number();
  return number ? whole(round(*number)) : Value::error();
}

Value power(const Call& call) {
  const std::int64_t* base = call[0].if_integer();
  const std::int64_t* exponent = call[1].if_integer();
  if (base == nullptr || exponent == nullptr || *exponent < 0) {
    const auto x = to_real(call[0]).as_number();
    const auto y = to_real(call[1]).as_number();
    return x && y ? Value::real(std::pow(*x, *y)) : Value::error();
  }
  std::int64_t result = 1;
  std::int64_t square = *base;
  for (std::int64_t rest = *exponent; rest > 0; rest /= 2) {
    if (rest % 2 == 1 && __builtin_mul_overflow(result, square, &result)) return Value::error();
    if (rest > 1 && __builtin_mul_overflow(square, square, &square)) return Value::error();
  }
  return Value::integer(result);
}

Value next_multiple(const Value& value, const Value& unit) {
  const auto number = to_real(value).as_number();
  const auto step = to_real(unit).as_number();
  if (!number || !step) return Value::error();
  if (*step == 0) return value;
  const std::int64_t* a = value.if_integer();
  const std::int64_t* b = unit.if_integer();
  if (a == nullptr || b == nullptr) return Value::real(std::ceil(*number / *step) * *step);
  const Value rest = operate(Operator::remainder, value, unit);
  const Value towards_zero = operate(Operator::subtract, value, rest);
  const bool short_of_it = rest.is_true() && (*a > 0) == (*b > 0);
  return short_of_it ? operate(Operator::add, towards_zero, unit) : towards_zero;
}

// With a list: its first member that is large enough, or else a multiple of its last.
Value quantize(const Call& call) {
  if (call[1].if_list() == nullptr) return next_multiple(call[0], call[1]);
  const auto number = to_real(call[0]).as_number();
  if (!number) return Value::error();
  const std::vector<Value> sizes = call.evaluator.members(call[1]);
  for (const Value& size : sizes) {
    const auto offered = to_real(size).as_number();
    if (!offered) return Value::error();
    if (*offered >= *number) return size;
  }
  return sizes.empty() ? call[0] : next_multiple(call[0], sizes.back());
}

Value draw(const Call& call) {
  const Value limit = call.has(0) ? call[0] : Value::real(1);
  const double most = limit.as_number().value_or(0);
  if (limit.type() == Type::boolean || !(most > 0)) return Value::error();
  const double drawn = call.evaluator.chance() * most;
  return limit.type() == Type::integer ? whole(drawn) : Value::real(drawn);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"int", "A", [](const Call& call) { return rounded(call[0], trunc); }},
    {"floor", "a", [](const Call& call) { return rounded(call[0], floor); }},
    {"ceiling", "a", [](const Call& call) { return rounded(call[0], ceil); }},
    {"ceil", "a", [](const Call& call) { return rounded(call[0], ceil); }},
    {"round", "a", [](const Call& call) { return rounded(call[0], rint); }},
    {"pow", "aa", power},
    {"quantize", "aa", quantize},
    {"random", "|a", draw, Trait::chance},
});

}  // namespace

std::span<const Function> number_functions() { return kFunctions; }

Value to_real(const Value& value) {
  if (const std::optional<double> number = value.as_number()) return Value::real(*number);
  if (const auto* span = value.if_relative_time()) return Value::real(span->seconds);
  if (const auto* time = value.if_absolute_time()) {
    return Value::real(static_cast<double>(time->seconds));
  }
  if (const std::string* text = value.if_string()) {
    char* end = nullptr;
    const double number = std::strtod(text->c_str(), &end);
    if (end != text->c_str()) return Value::real(number);
  }
  return value.is_undefined() ? Value() : Value::error();
}

}  // namespace sheaf::classad
