#include "model/trust.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::size_t kLongestName = 63;
constexpr std::size_t kRoomForNumber = 8;

bool is_plain(unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; }

}  // namespace

Result<void> check_plain_name(std::string_view name, std::string_view what) {
  if (!name.empty() && name.size() <= kLongestName && name.find_first_of(".-") != 0 &&
      std::ranges::all_of(name, is_plain)) {
    return {};
  }
  return invalid(fmt::format("{} cannot be {}", in_quotes(name), what),
                 fmt::format("use up to {} letters, digits, '.', '-' and '_', and start with a "
                             "letter or digit",
                             kLongestName));
}

std::string as_plain_name(std::string_view text) {
  std::string name(text.substr(0, kLongestName - kRoomForNumber));
  std::ranges::replace_if(name, std::not_fn(is_plain), '-');
  name.erase(0, name.find_first_not_of(".-"));
  return name.empty() ? "unnamed" : name;
}

}  // namespace sheaf
