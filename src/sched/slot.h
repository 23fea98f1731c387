// slot.h: what the scheduler keeps for a part of a reservation.
#pragma once

#include <algorithm>
#include <map>

#include "model/reservation.h"

namespace sheaf::sched {

// An engine keeps a slot this much longer, since it counts in minutes and ends jobs early.
inline constexpr Seconds kEngineMargin{120};

// What it adds to the record is lost in a restart.
struct Slot : SlotRecord {
  Instant due{};  // When its offer lapses, or its engine is next told to let go.
  Instant idle_since{};
  std::string trouble;

  [[nodiscard]] bool has(NodeId node) const {
    return std::ranges::count(nodes, node, &Allotment::node) > 0;
  }
};

using Slots = std::map<SlotKey, Slot>;

}  // namespace sheaf::sched
