// lending.h: when a lent node is there for a job, and how likely it is to stay.
#pragma once

#include <optional>
#include <vector>

#include "model/lending.h"
#include "model/owner.h"
#include "model/request.h"

namespace sheaf::sched {

// Those of the next five weeks, each ending when its jobs must leave. None for always.
[[nodiscard]] std::vector<Spell> spells_of(const Calendar& calendar, Instant now);

// The present one, or else the next.
[[nodiscard]] std::optional<Spell> spell_at(const std::vector<Spell>& spells, Instant now);

// The first moment from then on at which the job would end within one, or could save some work.
[[nodiscard]] std::optional<Instant> first_fit(const std::vector<Spell>& spells,
                                               const Request& request, Instant from);

[[nodiscard]] Steadiness after(Steadiness past, Duration open, bool was_interrupted);

// How long the node is expected to be left to a job, within its hours.
[[nodiscard]] Seconds expected_availability(const Steadiness& past);

// The chance, in whole tenths, that the job would lose the work that it has not saved.
[[nodiscard]] int risk_of(const Steadiness& past, const Request& request);

}  // namespace sheaf::sched
