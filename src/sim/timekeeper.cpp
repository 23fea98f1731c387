#include "sim/timekeeper.h"

#include <algorithm>

namespace sheaf::sim {
namespace {

// With nothing running and nothing more to come, what has not started by then never will.
constexpr Duration kLongestLull = std::chrono::days{60};

}  // namespace

bool Timekeeper::move_on(std::span<const Player> players, Instant& now) {
  Instant next = Instant::max();
  for (const Player& player : players) next = std::min(next, player.next_event());
  if (next != Instant::max()) {
    busy_until_ = next;
  } else if (std::ranges::none_of(players, &Player::has_jobs) || now > busy_until_ + kLongestLull) {
    return false;
  }
  for (const Player& player : players)
    next = std::min({next, player.next_deed(), core::next_alarm(player.state()).value_or(next)});
  if (next != Instant::max()) now = next;
  return next != Instant::max();
}

}  // namespace sheaf::sim
