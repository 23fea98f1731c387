// patience.h: the two clocks that keep a job from waiting, or others from waiting for it, for ever.
#pragma once

#include <span>

#include "sched/line.h"
#include "sched/pass.h"

namespace sheaf::sched {

// Whether the line's next job may have a reservation that begins at `opening`. One that has
// collected nodes for the time-out, and is still far from having them, lets go for a quarter of
// that time. It then tries for twice as long, so in the end it outlasts any job.
[[nodiscard]] bool may_collect(const Line& line, Instant opening, const Policy& policy, Instant now,
                               Decisions& decisions);

// Priority and fair share could keep a user waiting for ever. So each user's oldest job is overdue
// once younger jobs have been starting ahead of it for a while, unless the same kind is running: a
// long array waits because it is long, and that must not put it ahead of anybody.
void note_overtaking(Books& books, std::span<const Line> lines, const Decisions& decisions,
                     Instant now);

}  // namespace sheaf::sched
