// allocation_views.h: projects' balances, and the jobs that wait for them, as users see them.
#pragma once

#include "core/site_state.h"
#include "model/views.h"

namespace sheaf::core {

[[nodiscard]] std::vector<AllocationView> allocation_views(const SiteState& state,
                                                           const Actor& caller);

// Gives a reason only if the job's project cannot afford `need` through this site.
void explain_allocation(Explanation& why, const SiteState& state, const Job& job, Duration need,
                        Instant now);
// Why a job that is yet to be submitted would wait for its allocation, if it would.
[[nodiscard]] std::optional<std::string> shortfall_of(const SiteState& state, const Terms& terms);

}  // namespace sheaf::core
