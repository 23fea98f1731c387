// placeholders.h: fills in the {name}s in a word. Whether one names a column is up to the caller.
#pragma once

#include <string>
#include <string_view>

#include "model/patterns.h"

namespace sheaf {

// A sweep's values also go to the job under this prefix, where no script will assign to them.
inline constexpr std::string_view kValuePrefix = "SHEAF_EACH_";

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
