// lending.h: what a node whose owner has a policy tells its site, and what the site has seen of it.
#pragma once

#include <boost/describe/class.hpp>
#include <string>
#include <vector>

#include "base/time.h"

namespace sheaf {

struct Spell {
  Instant from{};
  Instant until{};
  auto operator<=>(const Spell&) const = default;
};
BOOST_DESCRIBE_STRUCT(Spell, (), (from, until))

// The site is told only what the policy comes to, and never what the sensors read.
struct Lending {
  bool is_lent = false;       // Its owner may want it back at any moment.
  std::string closed;         // Why it takes no job now, apart from its hours.
  bool is_asleep = false;     // Or about to be. That is no sign of an unsteady machine.
  std::vector<Spell> spells;  // Its coming hours, in order. None for always.
  std::string mac;            // For Wake-on-LAN.
  bool operator==(const Lending&) const = default;
};
BOOST_DESCRIBE_STRUCT(Lending, (), (is_lent, closed, is_asleep, spells, mac))

// How long a lent node has been there for jobs, and how often it was taken away. Both fade.
struct Steadiness {
  double open_s = 0;
  double interruptions = 0;
  bool operator==(const Steadiness&) const = default;
};
BOOST_DESCRIBE_STRUCT(Steadiness, (), (open_s, interruptions))

}  // namespace sheaf
