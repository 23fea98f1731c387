// reserved_jobs.h: jobs that are submitted into a reservation.
//
// One whose slot is at a peer is pinned to that site, and goes there as any job does. One that
// still waits when its reservation is over takes its turn like any other, unless it was to start
// together with other parts.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// Sets the terms that a user cannot: the slot, the company, and what follows from those.
[[nodiscard]] Result<Terms> seated(const Turn& turn, const Actor& actor, Terms terms,
                                   std::vector<Error>& warnings);
// For terms that have their queue's defaults. Passes if they have no reservation any more.
[[nodiscard]] Result<void> check_seat(const Turn& turn, const sched::Profile& job,
                                      const Terms& terms);
void note_seated(Turn& turn, const Job& job);

// The jobs that one for this part would have to follow. The store may have to supply them.
[[nodiscard]] std::vector<JobId> forerunners(const SiteState& state, const Actor& actor,
                                             const std::string& reservation);

// Sees to the jobs that are ready, and whose slots are no more.
void unseat_strays(Turn& turn);

// Null unless the job is this site's own, and that part of its reservation is not over.
[[nodiscard]] const PartRecord* part_of(const SiteState& state, const std::optional<SlotKey>& key);

}  // namespace sheaf::core
