// hindsight.h: keeps an attempt's offer beside what came of it, and learns from the two.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// For an attempt that is about to start here, if its job could have gone elsewhere.
void note_own_offer(Turn& turn, const Job& job, AttemptRecord& attempt);

// For one that has its outcome.
void look_back(Turn& turn, AttemptRecord& attempt);

}  // namespace sheaf::core
