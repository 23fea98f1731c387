#include "formats/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "classad/expr.h"

namespace sheaf {

std::optional<std::string> attribute_for(std::string_view feature) {
  std::string name = std::isdigit(static_cast<unsigned char>(feature.front())) != 0 ? "_" : "";
  for (const char c : feature) name += c == '-' || c == '.' ? '_' : c;
  return classad::is_plain_name(name) ? std::optional(name) : std::nullopt;
}

Result<std::string> checked_expression(std::string_view text) {
  text = trim(text);
  if (!text.empty()) SHEAF_TRY(classad::parse_checked(text));
  return std::string(text);
}

std::string combined(std::string_view left, std::string_view operation, std::string_view right) {
  if (left.empty() || right.empty()) return std::string(left.empty() ? right : left);
  return fmt::format("({}) {} ({})", left, operation, right);
}

std::optional<std::string> feature_condition(std::string_view features) {
  constexpr std::string_view kMarks = "&|,!()[] \t";
  std::string condition;
  while (!(features = trim(features)).empty()) {
    const char c = features.front();
    std::size_t length = std::min(features.find_first_of(kMarks), features.size());
    if (length > 0) {
      const auto name = attribute_for(features.substr(0, length));
      if (!name) return std::nullopt;
      const bool negated = condition.ends_with('!');
      if (negated) condition.pop_back();
      condition += fmt::format("TARGET.{} {} true", *name, negated ? "=!=" : "=?=");
    } else if (c == '&' || c == '|' || c == ',') {
      condition += c == '|' ? " || " : " && ";
      length = features.size() > 1 && features[1] == c ? 2 : 1;
    } else {
      // Square brackets ask that all of a job's nodes be alike, which one node is.
      condition += c == '[' ? '(' : c == ']' ? ')' : c;
      length = 1;
    }
    features.remove_prefix(length);
  }
  return checked_expression(condition) ? std::optional(condition) : std::nullopt;
}

std::string architecture_condition(std::string_view machine) {
  const bool is_32_bit_x86 = lower(machine).starts_with('i') && machine.ends_with("86");
  return "TARGET.Arch == " + classad::quote(is_32_bit_x86 ? "INTEL" : upper(machine));
}

bool set_attribute(std::vector<NamedValue>& attributes, NamedValue attribute) {
  const std::string name = lower(attribute.name);
  const auto replaced = std::erase_if(attributes, [&](const NamedValue& other) {
    return other.name.size() == name.size() && lower(other.name) == name;
  });
  attributes.push_back(std::move(attribute));
  return replaced > 0;
}

}  // namespace sheaf
