// timing.h: the earliest of several times, and how long there is until one.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "base/time.h"

namespace sheaf::core {

inline void keep_earliest(std::optional<Instant>& earliest, Instant time) {
  earliest = std::min(time, earliest.value_or(time));
}

// "2 h 30 min": rounded up to a second, and zero for a time that has passed.
[[nodiscard]] inline std::string time_until(Instant time, Instant now) {
  return in_words(std::chrono::ceil<Seconds>(std::max(time, now) - now));
}

}  // namespace sheaf::core
