// objection.h: why a request is beyond every node that a site knows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "sched/candidates.h"
#include "sched/host.h"
#include "sched/profile.h"

namespace sheaf::sched {

// "asks for 8 CPUs, but node c01 has 4". Error::field says which part of the request is at fault.
// Looks only at sizes and names, and has no objection if there are no nodes.
// `likely` only saves time: it tries those nodes first.
[[nodiscard]] std::optional<Error> objection(const Profile& job, const Hosts& hosts,
                                             const Candidates& likely = {});

// One whose nodes are not known yet, and so might hold any job.
[[nodiscard]] const Host* unsurveyed_engine(const Hosts& hosts);

}  // namespace sheaf::sched
