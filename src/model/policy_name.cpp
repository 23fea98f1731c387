#include "model/policy_name.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sheaf {

Result<void> check_policy_name(std::string_view name, std::string_view what) {
  constexpr std::size_t kLongestName = 63;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (!name.empty() && name.size() <= kLongestName && std::ranges::all_of(name, is_plain)) {
    return {};
  }
  return invalid(fmt::format("{} cannot be {}", in_quotes(name), what),
                 fmt::format("use up to {} letters, digits, '-', '_' and '.'", kLongestName));
}

}  // namespace sheaf
