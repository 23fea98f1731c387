// owners.h: plays the owners of lent machines: their hours, their visits, and their power switches.
//
// Chance is seeded by the node, so every replay meets the same owners.
#pragma once

#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "model/owner.h"
#include "model/records.h"

namespace sheaf::sim {

// Those of one pool's nodes. The times are means, and each is exponentially distributed.
struct Habits {
  std::string pool;  // Empty for all.
  Calendar calendar;
  Seconds patience{};
  std::optional<Seconds> between_visits;
  Seconds visit{};
  std::optional<Seconds> between_losses;  // The machine restarts without warning.
  bool hides_hours = false;               // The site finds them out only as they come.
};

class Owners {
 public:
  Owners(const std::vector<Habits>& habits, const std::vector<NodeRecord>& nodes, Instant now);

  enum class Wish : std::uint8_t { run, freeze, vacate, lose };
  struct Deed {
    NodeId node{};
    Lending lending;
    Wish wish = Wish::run;
  };

  // Instant::max() if there is none.
  [[nodiscard]] Instant next_deed() const {
    return due_.empty() ? Instant::max() : due_.begin()->first;
  }
  [[nodiscard]] std::vector<Deed> play(Instant now);

 private:
  struct Owner {
    Habits habits;
    std::mt19937_64 chance;
    std::vector<Spell> spells;
    Spell visit;  // The present one, or the next.
    Instant loss;
  };

  [[nodiscard]] Deed act(NodeId node, Owner& owner, Instant now);

  std::map<NodeId, Owner> owners_;
  std::set<std::pair<Instant, NodeId>> due_;
};

}  // namespace sheaf::sim
