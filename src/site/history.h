// history.h: a site's ended attempts, as jobs for the simulator.
#pragma once

#include "model/policy_views.h"
#include "store/reader.h"

namespace sheaf::site {

// One page, without the site's nodes and policy.
[[nodiscard]] PastJobs past_jobs(store::Reader& reader, Instant since, AttemptId after);

}  // namespace sheaf::site
