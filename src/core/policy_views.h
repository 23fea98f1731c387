// policy_views.h: queues, shares and priorities as users see them.
#pragma once

#include <optional>
#include <vector>

#include "core/site_state.h"
#include "model/policy_views.h"

namespace sheaf::core {

// Empty unless the job waits for nothing but its turn, and a pass has seen it.
[[nodiscard]] std::optional<PriorityView> priority_of(const SiteState& state, JobId job,
                                                      Instant now);

[[nodiscard]] std::vector<QueueView> queue_views(const SiteState& state, const Actor& caller,
                                                 Instant now);
[[nodiscard]] SharesView shares_view(const SiteState& state, Instant now);

}  // namespace sheaf::core
