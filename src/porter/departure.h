// departure.h: takes a portable attempt's results to its site, and clears its berth.
#pragma once

#include "porter/trip.h"

namespace sheaf::porter {

// Gives the errand's outcome with its `results`. If some cannot come back the rest still do, and
// the outcome says why: as its reason, unless the job had failed already.
[[nodiscard]] Outcome bring_back(Trip& trip);

// Sends the site a checkpoint, and gives that tree's name, or nothing if there is none to send.
// Calls `packed` as soon as the job's files may change again.
[[nodiscard]] Result<Digest> save(const Trip& trip, const std::function<void()>& packed);

// Sends the site what a running attempt has made so far, and gives that tree's name.
[[nodiscard]] Result<Digest> peek(const Trip& trip, const Ticket& ticket);

}  // namespace sheaf::porter
