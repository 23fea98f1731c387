// grid.h: replays several sites at once, each a core of its own, joined by the messages of real
// links.
//
// Every site is every other's peer. Messages and files take no time.
#pragma once

#include <span>

#include "sim/replay.h"

namespace sheaf::sim {

struct GridSite {
  std::string name;
  Trace trace;  // Its times hold at this site, and scale by speed elsewhere.
  Machine machine;
};

// One replay for each site, of its own users' jobs, wherever those ran.
[[nodiscard]] std::vector<Replay> replay_grid(std::span<const GridSite> sites, const Policy& policy,
                                              const Observer& observe = {});

}  // namespace sheaf::sim
