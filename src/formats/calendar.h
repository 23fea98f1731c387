// calendar.h: start times as each dialect writes them, read in the local time zone.
//
// A date has its own offset, not today's. A time without a date means the next such time. One that
// a clock change skips moves on by the length of the gap (02:30 becomes 03:30); one that happens
// twice means the first that is still to come.
#pragma once

#include <ctime>
#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace sheaf {

// What the local clock and calendar show at that instant.
[[nodiscard]] std::tm local_fields(Instant instant);

// sbatch's forms, "now+90s" and RFC 3339.
[[nodiscard]] Result<Instant> parse_begin(std::string_view text, Instant now);

// [[[[CC]YY]MM]DD]hhmm[.SS], of PBS and Grid Engine.
[[nodiscard]] Result<Instant> parse_packed_time(std::string_view text, Instant now);

// [[[year:]month:]day:]hour:minute, of LSF.
[[nodiscard]] Result<Instant> parse_colon_time(std::string_view text, Instant now);

}  // namespace sheaf
