// allocation_state.h: what the core knows of projects' CPU time.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/allocation.h"
#include "model/peer_link.h"
#include "sched/quotas.h"

namespace sheaf::core {

struct Allocation : AllocationRecord {
  // Its quota in the scheduler, while it has a limit. What that has in use is what is pledged.
  std::optional<sched::QuotaId> quota;
  std::optional<Duration> short_at;    // What was free when a job was last seen to need more.
  std::optional<peer::Spending> told;  // To its home, on the present link.

  [[nodiscard]] bool is_ours() const { return home == NodeId{}; }
};

struct Allocations {
  std::map<std::string, Allocation> projects;
  std::map<AttemptId, sched::Draws> abroad;  // What passages have pledged, being no tenants.
  std::map<NodeId, std::vector<Bulletin>> told;
};

}  // namespace sheaf::core
