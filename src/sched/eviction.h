// eviction.h: who must go, or pause, for a job to have a node.
//
// The youngest go first, since they lose least, and none that the job could do without.
#pragma once

#include <optional>
#include <vector>

#include "sched/lot.h"
#include "sched/lots.h"

namespace sheaf::sched {

struct Eviction {
  Place place;
  std::vector<AttemptId> to_suspend;
  // Suspension frees neither memory nor GPUs, so for those an owner who suspends requeues too.
  std::vector<AttemptId> to_requeue;
  bool at_once = false;  // The suspensions are all that it takes.
  double work_lost = 0;  // In CPU seconds, by those that have no notice yet.

  // Lower is better.
  [[nodiscard]] auto cost() const { return std::tuple(!at_once, work_lost, to_suspend.size()); }
};

// Empty if the job would not fit even so, or would delay a reservation that it must respect.
[[nodiscard]] std::optional<Eviction> plan_eviction(Lot& lot, const Line& line,
                                                    const Candidate& candidate, const Books& books,
                                                    Instant now);

// Each task of an array needs a plan, and changes few nodes, so the others' plans are kept.
class EvictionPlans {
 public:
  // As plan_eviction(), but null for none. Good until the next call for the same node.
  [[nodiscard]] const Eviction* on(Lots& lots, const Line& line, const Candidate& candidate,
                                   const Books& books, Instant now);

 private:
  struct Kept {
    const Line* line = nullptr;
    std::uint64_t version = 0;
    std::optional<Eviction> plan;
  };

  std::vector<Kept> kept_;  // One for each lot.
};

}  // namespace sheaf::sched
