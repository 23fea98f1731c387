// placeholders.h: finds the {name}s in a word. Whether one names a column is the caller's business.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sheaf {

// A sweep's values also go to the job under this prefix, where no script will assign to them.
inline constexpr std::string_view kValuePrefix = "SHEAF_EACH_";

// What is between the braces that open at `at`. ${name} is the shell's, and no placeholder.
[[nodiscard]] inline std::optional<std::string_view> placeholder_at(std::string_view text,
                                                                    std::size_t at) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return std::nullopt;
  const std::size_t end = text.find_first_of("{}", at + 1);
  if (end == std::string_view::npos || text[end] == '{') return std::nullopt;
  return text.substr(at + 1, end - at - 1);
}

// Replaces each placeholder for which `lookup(name)` has a value. Values are not searched again.
template <class Lookup>
[[nodiscard]] std::string fill_placeholders(std::string_view text, Lookup lookup) {
  std::string filled;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const auto name = placeholder_at(text, at)) {
      if (const auto value = lookup(*name)) {
        filled += *value;
        at += name->size() + 1;
        continue;
      }
    }
    filled += text[at];
  }
  return filled;
}

}  // namespace sheaf
