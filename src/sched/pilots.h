// pilots.h: how many pilots a shape's tasks call for.
#pragma once

#include <optional>

#include "sched/board.h"

namespace sheaf::sched {

struct PilotOrder {
  NodeId engine{};
  Profile job;
  Request request;  // The pilot's own.
};

// Whether tasks of this kind may run under the engine's pilots.
[[nodiscard]] bool suits_pilots_of(const Engine& engine, const Profile& job);
// Whether this is one of the pilots that may run them.
[[nodiscard]] bool serves(const Pilot& pilot, const Profile& job);

// Adds to `orders` the pilots that the engine should have besides those that it has. Says whether
// the tasks are to wait for pilots, rather than go to the engine one by one.
[[nodiscard]] bool call_pilots(const Books& books, const Offer& offer, const Profile& job,
                               const Prospects& prospects, std::int64_t tasks, Instant now,
                               std::vector<PilotOrder>& orders);

// An interactive task runs in an engine only under a pilot, of its own size. This says why there
// can be none, if so.
[[nodiscard]] std::optional<std::string_view> bar_to_pilots(const Books& books,
                                                            const Engine& engine,
                                                            const Profile& job);
// Adds one for each such task that has none to go to.
void call_own_pilots(const Books& books, const Offer& offer, const Profile& job,
                     const Prospects& prospects, std::int64_t tasks, Instant now,
                     std::vector<PilotOrder>& orders);

}  // namespace sheaf::sched
