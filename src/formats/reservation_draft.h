// reservation_draft.h: turns a `sheaf reserve` command line into a request.
#pragma once

#include <vector>

#include "formats/options.h"
#include "model/reservation_views.h"

namespace sheaf {

// Those that say what is wanted are `submit`'s.
[[nodiscard]] std::vector<Option> reserve_options();

// `words` were parsed with those, and perhaps more. The result passes check().
[[nodiscard]] Result<ReservationRequest> draft_reservation(const ParsedWords& words, Instant now);

}  // namespace sheaf
