// slot_search.h: where and when a slot could be, on this site's agents or in one of its engines.
#pragma once

#include "core/turn.h"
#include "sched/vacancy.h"

namespace sheaf::core {

struct SlotWish {
  sched::Slot slot;               // Its key, kind, user, terms and starts.
  std::optional<Instant> latest;  // For its start, if there is such a limit.
  bool in_place = false;
  bool force = false;
};

struct FoundSlot {
  sched::Slot slot;
  std::optional<Instant> earlier;  // A start before the wish's, if the one found is too late.
};

// For terms that have been admitted. The error says why there is none at any time.
[[nodiscard]] Result<FoundSlot> find_slot(Turn& turn, const SlotWish& wish);

// Other nodes for the same times, in place of those that are `lost`.
[[nodiscard]] std::optional<sched::Vacancy> find_replacement(Turn& turn, const sched::Slot& slot,
                                                             const std::set<NodeId>& lost,
                                                             sched::Push push);

// Whether it gets only what this site's own users leave idle.
[[nodiscard]] bool takes_leftovers(const Policy& policy, const SlotRecord& slot);

}  // namespace sheaf::core
