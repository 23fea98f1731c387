// functions.h: the built-in functions, each a row in a table. For this folder's own use.
//
// A row's signature says how the arguments are evaluated and checked, so that the function itself
// sees only what it can use, and everything else gives `undefined` or `error` in one place.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "classad/evaluator.h"

namespace sheaf::classad {

// One call, with arguments that fit the signature.
struct Call {
  Evaluator& evaluator;
  const Scope& scope;
  std::span<const Expr> written;
  std::vector<Value> values;

  [[nodiscard]] bool has(std::size_t i) const { return i < values.size(); }
  [[nodiscard]] const Value& operator[](std::size_t i) const { return values[i]; }
  [[nodiscard]] const std::string& string(std::size_t i) const { return *values[i].if_string(); }
  [[nodiscard]] std::int64_t integer(std::size_t i) const { return *values[i].if_integer(); }
  [[nodiscard]] double real(std::size_t i) const { return *values[i].if_real(); }
  // For an argument that may be left out or be undefined.
  [[nodiscard]] std::string_view string_or(std::size_t i, std::string_view otherwise) const {
    return has(i) && values[i].if_string() != nullptr ? string(i) : otherwise;
  }
};

enum class Trait : std::uint8_t {
  none,
  errors_first,  // An argument that is `error` wins over one that is `undefined`.
  clock,         // Without arguments, it reads the time.
  chance,        // It reads the time and the target's name.
  any_name,      // Its arguments do not show which attributes it reads.
};

struct Function {
  std::string_view name;
  // A letter for each parameter:
  //   a  any value          s  a string                      i  an integer
  //   l  a list             t  anything, made a string       r  anything, made a real
  //   e  not evaluated      u  a string or `undefined`
  // With a capital, `undefined` there makes the call `undefined`. Those after a '|' may be left
  // out, and a final '*' stands for any number of values.
  std::string_view signature;
  Value (*apply)(const Call&) = nullptr;
  Trait trait = Trait::none;
};

[[nodiscard]] std::span<const Function> number_functions();
[[nodiscard]] std::span<const Function> string_functions();
[[nodiscard]] std::span<const Function> list_functions();
[[nodiscard]] std::span<const Function> pattern_functions();
[[nodiscard]] std::span<const Function> time_functions();

// Null if there is none. Letter case does not matter.
[[nodiscard]] const Function* find_function(std::string_view name);

// Says why a call with this many arguments can only give `error`, if it is so.
[[nodiscard]] Result<void> check_call(std::string_view name, std::size_t arguments);

[[nodiscard]] Value call_function(const Function& function, std::span<const Expr> arguments,
                                  Evaluator& evaluator, const Scope& scope);

// What string() and real() give. `undefined` and `error` stay as they are.
[[nodiscard]] Value to_string(const Value& value, Evaluator& evaluator);
[[nodiscard]] Value to_real(const Value& value);

// The items of a string list, such as "a, b c": trimmed, and never empty.
inline constexpr std::string_view kUsualDelimiters = ", ";
[[nodiscard]] std::vector<std::string_view> items_of(std::string_view list,
                                                     std::string_view delimiters,
                                                     Evaluator& evaluator);

}  // namespace sheaf::classad
