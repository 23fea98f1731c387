// refusal.h: errors that name the part of a submission at fault. For this folder's own use.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace sheaf {

[[nodiscard]] inline tl::unexpected<Error> refuse(std::string_view field, std::string message) {
  return fail({.message = std::move(message), .field = std::string(field)});
}

[[nodiscard]] inline Result<void> in_range(std::string_view field, std::string_view what,
                                           std::int64_t value, std::int64_t least,
                                           std::int64_t most) {
  if (value >= least && value <= most) return {};
  return refuse(field, fmt::format("{} must be from {} to {}, not {}", what, least, most, value));
}

}  // namespace sheaf
