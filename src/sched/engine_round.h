// engine_round.h: the two stages of a pass that concern engines. See handover.h for the choices.
#pragma once

#include "sched/agenda.h"

namespace sheaf::sched {

// Before the agents' rounds: only with a benchmark can an engine finish a job before an agent that
// has room for it now. Says whether there is any such job.
[[nodiscard]] bool set_bars(Agenda& agenda);

// After them: gives engines what they would finish sooner.
void turn_to_engines(Agenda& agenda);

}  // namespace sheaf::sched
