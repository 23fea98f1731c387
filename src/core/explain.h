// explain.h: says in plain words why a job or task stands where it does.
#pragma once

#include <optional>

#include "core/site_state.h"
#include "model/views.h"

namespace sheaf::core {

// Why a waiting task has not started; with no task, why the job's next one has not.
[[nodiscard]] Explanation explain_wait(const SiteState& state, const Job& job,
                                       std::optional<TaskIndex> task, Instant now);

// Adds how many nodes each of the job's conditions leaves, if that has a bearing on its wait, and
// what would help. It looks at every node, so it is not for listings.
void add_conditions(Explanation& why, const SiteState& state, const Job& job, Instant now);

// What is unusual about an attempt, such as a node that is down.
[[nodiscard]] std::optional<std::string> remark_on(const SiteState& state,
                                                   const AttemptRecord& attempt);

// What will become of an attempt whose node is down.
[[nodiscard]] std::optional<std::string> outlook_for(const SiteState& state,
                                                     const AttemptRecord& attempt, Instant now);

}  // namespace sheaf::core
