// suspicion.h: drains a node that keeps failing tasks which then pass elsewhere.
//
// Only that is evidence: a task that fails everywhere, or that is never tried again, may be its
// user's own mistake. One success on the node clears it. Nothing is stored, so a restart of the
// site begins the count again.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/records.h"

namespace sheaf::core {

class Job;
class Turn;

// How NodeRecord::drained then begins. No user's name has a space.
inline constexpr std::string_view kDrainedBySite = "by the site, for";

// A task that has failed on a node since that last completed one.
struct Strike {
  JobId job{};
  TaskIndex task = 0;
  std::string message;
  std::string passed_on;  // Empty until it has.
};
using Strikes = std::map<NodeId, std::vector<Strike>>;

void weigh_outcome(Turn& turn, Job& job, const AttemptRecord& attempt, const Outcome& outcome);

// The job's tasks that had better run on another node.
[[nodiscard]] IndexSet failed_on(const Strikes& strikes, NodeId node, JobId job);

}  // namespace sheaf::core
