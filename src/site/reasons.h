// reasons.h: adds to a job's view what the core knows and the store does not, above all why it
// waits. For the loop's thread only.
#pragma once

#include <string>

#include "core/site_state.h"
#include "model/views.h"

namespace sheaf::site {

// `site` is this site's name.
[[nodiscard]] Explanation explanation_of(const JobView& view, const core::SiteState& state,
                                         const std::string& site);
void add_reason(JobView& view, const core::SiteState& state, const std::string& site);

// The one that its next attempt would count for.
void add_group(JobDetail& detail, const StoredJob& job, const Policy& policy);

}  // namespace sheaf::site
