// time.h: instants and durations, and how they are written. Reads no clock.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

using Duration = std::chrono::milliseconds;
using Seconds = std::chrono::seconds;
using Instant = std::chrono::sys_time<Duration>;

// "2027-01-04T09:00:00.120Z"
[[nodiscard]] std::string to_rfc3339(Instant instant);
[[nodiscard]] Result<Instant> parse_rfc3339(std::string_view text);

// Numbers with units: "90s", "2h30m", "1.5h", "1d 12h". A bare number is refused.
[[nodiscard]] Result<Duration> parse_duration(std::string_view text);

// "2 h 30 min", "45 s", "0.12 s": exact to the second, so that a limit reads back as it was meant.
[[nodiscard]] std::string in_words(Duration duration);

[[nodiscard]] constexpr double in_seconds(Duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace sheaf
