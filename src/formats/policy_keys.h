// policy_keys.h: the kinds of value that several of a policy's tables have.
#pragma once

#include "formats/toml_keys.h"
#include "model/policy.h"

namespace sheaf::keys {

inline constexpr int kMostInt = 1'000'000'000;

[[nodiscard]] Result<std::string> name_in(const toml::node& value);
[[nodiscard]] Result<Names> names_in(const toml::node& value);

[[nodiscard]] Key caps(std::string_view name, Caps& target);
[[nodiscard]] Key windows(std::string_view name, Hours& target);

}  // namespace sheaf::keys
