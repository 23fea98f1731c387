// periods.h: stretches of the past, as people name them, in the local time zone.
#pragma once

#include <string_view>

#include "base/result.h"
#include "model/lending.h"

namespace sheaf {

// A year, a month or a day ("2027", "2027-01", "2027-01-04", "today", "yesterday") is from its
// beginning until its end. A time ("2027-01-04 09:00") or an age ("90d") is a single moment.
[[nodiscard]] Result<Spell> parse_period(std::string_view text, Instant now);

}  // namespace sheaf
