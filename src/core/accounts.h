// accounts.h: makes the one record of what each attempt has used.
//
// The record is stored in the same commit as the attempt's end, so neither comes without the other.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// For an attempt that has just been made. A passage has no tenant, and gets its provision later.
void open_account(const SiteState& state, Job& job, AttemptRecord& attempt,
                  const sched::Tenant* tenant);

// What a peer says that it gives, cut down to what could be true.
[[nodiscard]] Provision credible(Provision provision, const Request& request);

// Must follow whatever the outcome has done to the task. `job` is null if that has moved on.
void close_account(Turn& turn, const Job* job, const AttemptRecord& attempt,
                   const Outcome& outcome);

// What the attempts that are under way have had so far.
[[nodiscard]] std::vector<UseRecord> open_accounts(const SiteState& state, Instant now);

// Remembers the first estimate that is given of a job's next start, to compare it with the start.
void foretell(SiteState& state, JobId job, Instant start);

}  // namespace sheaf::core
