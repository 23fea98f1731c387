// timekeeper.h: moves a replay's clock on to whatever happens next at any of its sites.
#pragma once

#include <span>

#include "sim/player.h"

namespace sheaf::sim {

class Timekeeper {
 public:
  // Gives false when nothing ever will.
  [[nodiscard]] bool move_on(std::span<const Player> players, Instant& now);

 private:
  Instant busy_until_{};
};

}  // namespace sheaf::sim
