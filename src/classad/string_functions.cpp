// Strings, and versions, which are strings whose runs of digits compare as numbers.

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"
#include "classad/functions.h"
#include "classad/operators.h"
#include "classad/times.h"

namespace sheaf::classad {
namespace {

Value concatenate(const Call& call) {
  std::string text;
  for (const Value& argument : call.values) {
    Value part = to_string(argument, call.evaluator);
    if (part.if_string() == nullptr) return part;
    if (!call.evaluator.spend(0, part.if_string()->size())) return Value::error();
    text += *part.if_string();
  }
  return Value::string(std::move(text));
}

// join(LIST), join(SEPARATOR, LIST) or join(SEPARATOR, VALUE...). Skips what is undefined.
Value join_all(const Call& call) {
  std::vector<Value> parts = call.values;
  if (!parts.empty() && parts.size() <= 2 && parts.back().if_list() != nullptr) {
    parts = call.evaluator.members(call.values.back());
    parts.insert(parts.begin(), call.has(1) ? call[0] : Value::string(""));
  }
  std::string separator;
  std::string text;
  bool skipped = false;
  bool joined = false;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Value converted = to_string(parts[i], call.evaluator);
    if (converted.is_error()) return Value::error();
    const std::string* part = converted.if_string();
    if (part == nullptr) {
      skipped = true;
    } else if (i == 0) {
      separator = *part;
    } else {
      if (!call.evaluator.spend(0, separator.size() + part->size())) return Value::error();
      if (!text.empty()) text += separator;
      text += *part;
      joined = true;
    }
  }
  return skipped && !joined ? Value() : Value::string(std::move(text));
}

// A negative offset counts from the end, and a negative length leaves that much off it.
Value substring(const Call& call) {
  const std::string& text = call.string(0);
  const std::int64_t size = std::ssize(text);
  const std::int64_t offset = std::clamp(call.integer(1), -size, size);
  const std::int64_t start = offset < 0 ? size + offset : offset;
  const std::int64_t rest = size - start;
  const std::int64_t length = call.has(2) ? std::clamp(call.integer(2), -rest, rest) : rest;
  return call.evaluator.make_string(
      text.substr(static_cast<std::size_t>(start),
                  static_cast<std::size_t>(length < 0 ? rest + length : length)));
}

template <std::string (*change)(std::string_view)>
Value change_case(const Call& call) {
  return call.evaluator.make_string(change(call.string(0)));
}

Value sign_of(int order) { return Value::integer(std::clamp(order, -1, 1)); }

Value compare_exactly(const Call& call) { return sign_of(call.string(0).compare(call.string(1))); }

Value compare_loosely(const Call& call) {
  return sign_of(compare_ignoring_case(call.string(0), call.string(1)));
}

int version_order(const Call& call, std::size_t a, std::size_t b) {
  return strverscmp(call.string(a).c_str(), call.string(b).c_str());
}

Value compare_versions(const Call& call) { return Value::integer(version_order(call, 0, 1)); }

template <Operator op>
Value versions_are(const Call& call) {
  return operate(op, compare_versions(call), Value::integer(0));
}

Value version_in_range(const Call& call) {
  return Value::boolean(version_order(call, 1, 0) <= 0 && version_order(call, 0, 2) <= 0);
}

// "ana@lab" has two halves. Without the '@', the whole text is the given one.
template <std::size_t lone_half>
Value split_at_sign(const Call& call) {
  const std::string& text = call.string(0);
  std::array halves{Value::string(""), Value::string("")};
  if (const std::size_t sign = text.find('@'); sign != std::string::npos) {
    halves = {Value::string(text.substr(0, sign)), Value::string(text.substr(sign + 1))};
  } else {
    halves[lone_half] = call[0];
  }
  return call.evaluator.make_list(halves);
}

constexpr auto kFunctions = std::to_array<Function>({
    {"strcat", "*", concatenate},
    {"join", "*", join_all},
    {"substr", "SI|I", substring},
    {"toLower", "T", change_case<lower>},
    {"toUpper", "T", change_case<upper>},
    {"strcmp", "TT", compare_exactly},
    {"stricmp", "TT", compare_loosely},
    {"versioncmp", "TT", compare_versions},
    {"versionLT", "TT", versions_are<Operator::less>},
    {"versionLE", "TT", versions_are<Operator::less_or_equal>},
    {"versionEQ", "TT", versions_are<Operator::equal>},
    {"versionGE", "TT", versions_are<Operator::greater_or_equal>},
    {"versionGT", "TT", versions_are<Operator::greater>},
    {"version_in_range", "tTT", version_in_range},
    {"splitUserName", "s", split_at_sign<0>},
    {"splitSlotName", "s", split_at_sign<1>},
});

}  // namespace

std::span<const Function> string_functions() { return kFunctions; }

Value to_string(const Value& value, Evaluator& evaluator) {
  if (value.is_undefined() || value.is_error() || value.type() == Type::string) return value;
  if (!evaluator.spend(1)) return Value::error();
  if (const auto* time = value.if_absolute_time()) return evaluator.make_string(to_text(*time));
  if (const auto* span = value.if_relative_time()) return evaluator.make_string(to_text(*span));
  return evaluator.make_string(value.text());
}

}  // namespace sheaf::classad
