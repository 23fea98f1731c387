// absence.h: what becomes of the attempts on a node that stays down.
//
// After SiteState::node_timeout a portable attempt is missing: its task waits to run again, but
// takes the attempt back if the node returns before a successor is launched. An in-place attempt
// may still be writing its files, so it goes missing only once its time limit has passed too.
// One whose other nodes have lost touch with it has ended, and is given up within seconds.
#pragma once

#include <optional>

#include "core/turn.h"

namespace sheaf::core {

// When the site gives up on an attempt whose node is down, unless it waits for ever.
[[nodiscard]] std::optional<Instant> deadline_of(const SiteState& state,
                                                 const AttemptRecord& attempt);

// Gives up on the attempts whose time has come, and says when the next one's will.
[[nodiscard]] std::optional<Instant> review_absences(Turn& turn);

// A missing attempt has been heard of, so its task carries on with it. Leaves any other alone.
void take_back(Turn& turn, AttemptRecord& attempt);

}  // namespace sheaf::core
