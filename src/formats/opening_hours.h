// opening_hours.h: a queue's hours as people write them, and the time zone that they are in.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/policy.h"

namespace sheaf {

// Each of "Mon-Fri 19:00-07:00", "Sat,Sun", "22:00-06:00" and "Fri 18:00 - Mon 08:00". Hours that
// end before they begin run into the next day.
[[nodiscard]] Result<std::vector<Window>> parse_windows(const std::vector<std::string>& texts);

// "Europe/Berlin", or empty for this machine's. It sets TZ for a moment, so it is not for a program
// with several threads.
[[nodiscard]] Result<Zone> spell_out_zone(const std::string& name);

// `wall` is a reading of the zone's clock, as if that were UTC.
[[nodiscard]] Instant instant_in(const Zone& zone, Instant wall);

}  // namespace sheaf
