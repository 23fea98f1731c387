// synonyms.h: what somebody probably means by a command that Sheaf does not have.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace sheaf::cli {

// By other systems' names and everyday words, and then by spelling.
[[nodiscard]] std::optional<std::string_view> command_meant(
    std::string_view typed, const std::vector<std::string_view>& commands);

}  // namespace sheaf::cli
