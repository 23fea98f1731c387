#include "formats/forms.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "base/text.h"
#include "formats/values.h"

namespace sheaf {
namespace {

using Filling = std::map<std::string, std::string, std::less<>>;

Result<std::string> checked_number(const FormField& field, std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || !std::isfinite(number)) {
    return invalid(in_quotes(text) + " is not a number", "write it as 1500 or 2.5");
  }
  if (field.min && number < *field.min)
    return invalid(fmt::format("it must be at least {}", *field.min));
  if (field.max && number > *field.max)
    return invalid(fmt::format("it must be at most {}", *field.max));
  return std::string(text);
}

Result<std::string> checked(const FormField& field, const std::string& value) {
  if (trim(value).empty()) {
    if (field.required && field.kind != FieldKind::flag) return invalid("it is required");
    return "";
  }
  if (field.kind == FieldKind::number) return checked_number(field, trim(value));
  if (field.kind == FieldKind::flag) return SHEAF_TRY(parse_yes_or_no(value)) ? field.word : "";
  if (field.kind == FieldKind::choice && std::ranges::count(field.choices, value) == 0) {
    return invalid("it must be one of " + join(field.choices, ", "));
  }
  // A program would take it for an option.
  return field.kind == FieldKind::file && value.starts_with('-') ? "./" + value : value;
}

std::optional<std::string> filled(std::string_view word, const Filling& filling) {
  std::string text;
  while (!word.empty()) {
    const std::size_t end = word.starts_with('{') ? word.find('}') : std::string_view::npos;
    const auto field =
        end == std::string_view::npos ? filling.end() : filling.find(word.substr(1, end - 1));
    if (field != filling.end() && field->second.empty()) return std::nullopt;
    text += field == filling.end() ? word.substr(0, 1) : field->second;
    word.remove_prefix(field == filling.end() ? 1 : end + 1);
  }
  return text;
}

}  // namespace

Result<std::string> word_for(const FormField& field, const std::string& value) {
  return checked(field, value).map_error([&](Error error) {
    error.field = field.name;
    return located(field.label, std::move(error));
  });
}

Result<std::vector<std::string>> words_for(const Form& form, const std::vector<NamedValue>& values,
                                           const std::vector<std::string>& more_options) {
  Filling filling;
  std::vector<std::string> words{"--job-name=" + form.name};
  for (const FormField& field : form.fields) {
    const auto given = std::ranges::find(values, field.name, &NamedValue::name);
    const std::string& word = filling[field.name] =
        SHEAF_TRY(word_for(field, given != values.end() ? given->value : field.initial));
    if (field.kind == FieldKind::file && !word.empty()) words.emplace_back("--stage-in=.");
  }
  const auto add = [&](const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
      if (auto word = filled(pattern, filling)) words.push_back(*std::move(word));
    }
  };
  add(form.options);
  words.insert(words.end(), more_options.begin(), more_options.end());
  words.emplace_back("--");
  add(form.command);
  return words;
}

}  // namespace sheaf
