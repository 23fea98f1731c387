// slot_round.h: the stage of a pass that starts jobs in their slots. They take no part in the
// others.
//
// A slot is a promise, so neither hours nor limits keep its jobs back; only licences can. A task
// starts while at least half of its time limit is left of the slot, and ends with that.
#pragma once

#include "sched/agenda.h"

namespace sheaf::sched {

void fill_slots(Agenda& agenda);

// The limit with which a task may start then, if it may.
[[nodiscard]] std::optional<Seconds> limit_within(const Span& span, const Request& request,
                                                  Instant now);

}  // namespace sheaf::sched
