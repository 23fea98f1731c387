// routing.h: puts a job in the queue that it names, or else in the first that takes it.
#pragma once

#include <vector>

#include "core/site_state.h"

namespace sheaf::core {

[[nodiscard]] bool may_submit(const Queue& queue, const sched::Profile& job);

// The terms with their queue and its defaults, and spread over nodes if they must be. A queue that
// the site does not have is only warned of, because scripts come from other clusters.
[[nodiscard]] Result<Terms> routed(SiteState& state, const User& user, Terms asked, Instant now,
                                   std::vector<Error>& warnings);

// Whether the queue has gone from the policy, or its period is over.
[[nodiscard]] bool is_defunct(const Policy& policy, const std::string& queue, Instant now);

}  // namespace sheaf::core
