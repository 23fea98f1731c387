// verdicts.h: puts into words why the scheduler left a job waiting.
#pragma once

#include "core/site_state.h"
#include "model/views.h"

namespace sheaf::core {

// For a job that nothing else holds back. Sets the reason, the message and the details.
void explain_verdict(Explanation& why, const SiteState& state, const Job& job, Instant now);

}  // namespace sheaf::core
