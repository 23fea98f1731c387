// clearance.h: gets running jobs out of a slot's way, so that it begins on time.
//
// Those that would outstay its start are requeued a grace period before: jobs with no limit first,
// then the youngest, and no more than are needed. Whatever is still there at the start is killed.
#pragma once

#include "sched/pass.h"

namespace sheaf::sched {

void clear_slots(Books& books, Decisions& decisions, Instant now);

}  // namespace sheaf::sched
