// slot_upkeep.h: what time and failures do to slots. Holds lapse, nodes are replaced, jobs end with
// their slots, and a slot that is over or unused is let go.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Comes before a pass, and asks for the next review.
void review_slots(Turn& turn);

}  // namespace sheaf::core
