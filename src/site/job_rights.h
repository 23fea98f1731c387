// job_rights.h: what a running job may ask of its site.
//
// Whoever owns its node can ask the same, so that is only what concerns its *family*: itself, and
// the jobs that it has submitted, directly or not.
#pragma once

#include <vector>

#include "site/driver.h"
#include "site/gate.h"
#include "site/route.h"
#include "store/reader.h"

namespace sheaf::site {

// It counts for as long as its task stands or falls with it.
[[nodiscard]] Result<Caller> caller_of_attempt(const core::SiteState& state, AttemptId attempt);

// Adds the role to those of the routes that a job may call, with the checks that it needs.
void open_to_jobs(std::vector<Route>& routes, const Driver& driver, store::Archive& archive);

// Refuses a job outside the family of the caller, if that is a job.
[[nodiscard]] Result<void> check_family(const Call& call, const TaskRef& ref,
                                        const core::SiteState& state, store::Archive& archive);

}  // namespace sheaf::site
