// occasions.h: when a reservation begins, and begins again, in the local time zone.
#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace sheaf {

// As parse_begin(), and also "+10m", "in 2 hours" and "Fri 14:00".
[[nodiscard]] Result<Instant> parse_occasion(std::string_view text, Instant now);

// `days` is "weekly", "daily", "weekdays" or such as "Mon,Wed". Each start is at the first one's
// time on the wall clock, from its day on, and before `until`. Gives no more than `most`.
[[nodiscard]] Result<std::vector<Instant>> repeats_of(Instant first, std::string_view days,
                                                      Instant until, std::int64_t most);

// For the end of a series: a date alone includes that day.
[[nodiscard]] Result<Instant> parse_last_day(std::string_view text, Instant now);

}  // namespace sheaf
