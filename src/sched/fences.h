// fences.h: what slots keep from other jobs on one node, and when.
//
// A slot's own attempts are ordinary tenants, whose holds lie inside its fence.
#pragma once

#include <vector>

#include "sched/board.h"
#include "sched/timeline.h"

namespace sheaf::sched {

struct Fence {
  const Slot* slot = nullptr;
  Instant from{};
  Hold hold;

  [[nodiscard]] bool covers(Instant time) const { return from <= time && time < hold.until; }
  [[nodiscard]] bool closes_node() const { return slot->kind == ReservationKind::maintenance; }
};
using Fences = std::vector<Fence>;

// Of a slot that repeats, a pass looks at only so many times: the rest are more of the same.
inline constexpr std::size_t kTimesInSight = 16;

// Those that have not ended, the first to begin first.
[[nodiscard]] Fences fences_on(const Books& books, const Host& host, Instant now,
                               std::size_t times = kTimesInSight);

// The part of a hold of the slot's own that the fence has counted already. Memory and scratch space
// that the slot does not keep come from the rest of the node.
[[nodiscard]] Hold inside(const Fence& fence, Hold hold);
// Those parts, for a fence that is up.
[[nodiscard]] std::vector<Hold> holds_inside(const Fence& fence, const Books& books,
                                             const Host& host);

// What the slots that are up have, and their jobs do not use.
[[nodiscard]] Resources kept_idle(const Books& books, const Host& host, Instant now);

// For a timeline that has the node's holds.
void fence_off(Timeline& timeline, const Fence& fence, const Books& books, const Host& host,
               Instant now);
// The node's holds and these fences.
[[nodiscard]] Timeline fenced_timeline(const Fences& fences, const Books& books, const Host& host,
                                       Instant now);

// Until when a job that starts then must leave room for slots. One with no limit that can be
// requeued need only not be in the way at once.
[[nodiscard]] Instant heeds_until(const Profile& job, Instant start, const Policy& policy);

// The first moment from `start` on at which no slot keeps the job off the node.
[[nodiscard]] Instant clear_of_slots(const Books& books, const Host& host, const Profile& job,
                                     Instant start, Instant now);

}  // namespace sheaf::sched
