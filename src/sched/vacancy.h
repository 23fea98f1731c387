// vacancy.h: finds the first time at which some nodes are sure to have room for a slot.
//
// It goes by time limits and other slots, never by predictions, because the answer is a promise.
#pragma once

#include <optional>
#include <vector>

#include "sched/board.h"
#include "sched/crews.h"

namespace sheaf::sched {

// Which running jobs may be requeued for it, of those that allow that.
enum class Push : std::uint8_t { none, unlimited, any };

struct Search {
  // Its request, kind and key count. It keeps what it can of the nodes that it has. The search is
  // from its first start on, and any others move with that.
  const Slot* slot = nullptr;
  Push push = Push::none;
  Instant cleared{};  // By when those jobs can have gone.
};

struct Vacancy {
  Instant start{};  // A whole second, unless it is the one that was asked for.
  std::vector<Allotment> nodes;
  int gpu_permille = kWholeGpu;
};

// On as many nodes of one crew as the request says.
[[nodiscard]] std::optional<Vacancy> find_vacancy(const Books& books, const Search& search,
                                                  const std::vector<Crew>& crews, Instant now);

// The last start before the slot's own at which it would have room, from `earliest` on.
[[nodiscard]] std::optional<Instant> vacancy_before(const Books& books, const Search& search,
                                                    const std::vector<Crew>& crews,
                                                    Instant earliest, Instant now);

}  // namespace sheaf::sched
