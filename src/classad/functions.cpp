// Finding and calling functions, and those that concern types and evaluation itself.

#include "classad/functions.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <limits>

#include "base/text.h"
#include "classad/operators.h"

namespace sheaf::classad {
namespace {

template <Type type>
Value is_of_type(const Call& call) {
  return Value::boolean(call[0].type() == type);
}

Value first_argument(const Call& call) { return call[0]; }

Value to_boolean(const Call& call) {
  if (const std::string* text = call[0].if_string()) {
    if (compare_ignoring_case(*text, "true") == 0) return Value::boolean(true);
    return compare_ignoring_case(*text, "false") == 0 ? Value::boolean(false) : Value();
  }
  if (const auto* span = call[0].if_relative_time()) return Value::boolean(span->seconds != 0);
  return truth_of(call[0]);
}

Value if_then_else(const Call& call) {
  if (!call[0].as_number()) return truth_of(call[0]);
  return call.evaluator.value(call.written[call[0].is_true() ? 1 : 2], call.scope);
}

Value eval(const Call& call) {
  const std::string& text = call.string(0);
  // Each byte may become a node of the tree.
  if (!call.evaluator.spend(text.size(), text.size() * sizeof(Syntax))) return Value::error();
  const Result<Expr> expr = parse(text);
  return expr ? call.evaluator.value(*expr, call.scope) : Value::error();
}

Value unparse(const Call& call) {
  const Expr& named = call.written[0];
  if (form_of<Name>(named) == nullptr && form_of<Selection>(named) == nullptr)
    return Value::error();
  const Expr* definition = call.evaluator.definition(named, call.scope);
  return call.evaluator.make_string(definition != nullptr ? definition->text() : "");
}

constexpr auto kFunctions = std::to_array<Function>({
    {"isUndefined", "a", is_of_type<Type::undefined>},
    {"isError", "a", is_of_type<Type::error>},
    {"isBoolean", "a", is_of_type<Type::boolean>},
    {"isInteger", "a", is_of_type<Type::integer>},
    {"isReal", "a", is_of_type<Type::real>},
    {"isString", "a", is_of_type<Type::string>},
    {"isAbsTime", "a", is_of_type<Type::absolute_time>},
    {"isRelTime", "a", is_of_type<Type::relative_time>},
    {"isList", "a", is_of_type<Type::list>},
    {"isClassAd", "a", is_of_type<Type::ad>},
    {"bool", "a", to_boolean},
    {"real", "R", first_argument},
    {"string", "T", first_argument},
    {"debug", "a", first_argument},
    {"ifThenElse", "aee", if_then_else},
    {"eval", "t", eval, Trait::any_name},
    {"unparse", "e", unparse},
});

std::array<std::span<const Function>, 6> tables() {
  return {kFunctions,       number_functions(),  string_functions(),
          list_functions(), pattern_functions(), time_functions()};
}

class Signature {
 public:
  explicit Signature(std::string_view text) : text_(text), bar_(text.find('|')) {}

  [[nodiscard]] std::size_t least() const {
    return std::min({bar_, text_.find('*'), text_.size()});
  }
  [[nodiscard]] std::size_t most() const {
    if (text_.ends_with('*')) return std::numeric_limits<std::size_t>::max();
    return text_.size() - (bar_ < text_.size() ? 1 : 0);
  }
  [[nodiscard]] bool takes(std::size_t count) const { return count >= least() && count <= most(); }

  [[nodiscard]] char letter(std::size_t i) const {
    return text_[std::min(i < bar_ ? i : i + 1, text_.size() - 1)];
  }

 private:
  std::string_view text_;
  std::size_t bar_;
};

// Converts the value if its letter says so. False if it does not fit.
bool fit(Value& value, char letter, Evaluator& evaluator) {
  switch (std::tolower(letter)) {
    case 't':
      value = to_string(value, evaluator);
      return value.type() == Type::string;
    case 'r':
      value = to_real(value);
      return value.type() == Type::real;
    case 's':
      return value.type() == Type::string;
    case 'u':
      return value.type() == Type::string || value.is_undefined();
    case 'i':
      return value.type() == Type::integer;
    case 'l':
      return value.type() == Type::list;
    default:
      return true;
  }
}

}  // namespace

const Function* find_function(std::string_view name) {
  for (const std::span<const Function> table : tables()) {
    for (const Function& function : table) {
      if (compare_ignoring_case(name, function.name) == 0) return &function;
    }
  }
  return nullptr;
}

Result<void> check_call(std::string_view name, std::size_t arguments) {
  const Function* function = find_function(name);
  if (function == nullptr) {
    std::vector<std::string_view> names;
    for (const std::span<const Function> table : tables()) {
      for (const Function& known : table) names.push_back(known.name);
    }
    const auto guess = nearest(name, names);
    return invalid("unknown function " + in_quotes(name),
                   guess ? fmt::format("did you mean {}()?", *guess) : "");
  }
  const Signature signature(function->signature);
  if (signature.takes(arguments)) return {};
  const std::string most = counted(static_cast<std::int64_t>(signature.most()), "argument");
  const std::string from =
      signature.least() < signature.most() ? fmt::format("{} to ", signature.least()) : "";
  return invalid(fmt::format("{}() takes {}{}, not {}", function->name, from, most, arguments));
}

Value call_function(const Function& function, std::span<const Expr> arguments, Evaluator& evaluator,
                    const Scope& scope) {
  const Signature signature(function.signature);
  if (!signature.takes(arguments.size())) return Value::error();
  Call call{evaluator, scope, arguments, std::vector<Value>(arguments.size())};
  bool undefined = false;
  bool failed = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (signature.letter(i) == 'e') continue;
    call.values[i] = evaluator.value(arguments[i], scope);
    undefined = undefined || (call[i].is_undefined() && std::isupper(signature.letter(i)) != 0);
    failed = failed || (call[i].is_error() && function.trait == Trait::errors_first);
  }
  if (failed) return Value::error();
  if (undefined) return {};
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!fit(call.values[i], signature.letter(i), evaluator)) return Value::error();
  }
  return function.apply(call);
}

}  // namespace sheaf::classad
