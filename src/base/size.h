// size.h: amounts of memory and disk, and how they are written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

inline constexpr std::int64_t kKiB = 1024;
inline constexpr std::int64_t kMiB = 1024 * kKiB;
inline constexpr std::int64_t kGiB = 1024 * kMiB;

// "512M", "1.5G", "4gb", "2 GiB": binary units in any case. A bare number counts in `bare_unit`.
[[nodiscard]] Result<std::int64_t> parse_bytes(std::string_view text, std::int64_t bare_unit);

// Rounds up, so that a small request never becomes zero.
[[nodiscard]] constexpr std::int64_t to_mib(std::int64_t bytes) {
  return (bytes + kMiB - 1) / kMiB;
}

// "512 MiB", "1.5 GiB"
[[nodiscard]] std::string bytes_in_words(std::int64_t bytes);
[[nodiscard]] inline std::string mib_in_words(std::int64_t mib) {
  return bytes_in_words(mib * kMiB);
}

}  // namespace sheaf
