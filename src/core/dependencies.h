// dependencies.h: what a job waits for, and what follows when that is met or never can be.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "core/turn.h"

namespace sheaf::core {

// Refuses a dependency on a job or task that does not exist.
[[nodiscard]] Result<void> check_dependencies(const Turn& turn, const Terms& terms);

// Replaces the job's open dependencies, and keeps the state's indexes of them.
void set_blockers(SiteState& state, Job& job, std::vector<Dependency> blockers);

// Drops the dependencies that are met, and cancels the tasks that can never start. Dependencies
// that go task by task are looked at only for `scope`, until their array has ended.
void reconsider(Turn& turn, Job& job, const IndexSet& scope);

// Of `which`, marks as cleared just those whose counterparts have all completed.
void clear_tasks(const Turn& turn, Job& job, const IndexSet& which);

// The shell has added the results of the jobs that it waited for to its inputs, or has failed to.
void inherited(Turn& turn, const Inherited& input);

// Whether a dependency keeps back the whole job.
[[nodiscard]] bool is_blocked(const Job& job);

[[nodiscard]] std::pair<std::size_t, JobId> namesake_key(const Job& job);

}  // namespace sheaf::core
