// troubles.h: what is wrong with a site's nodes, engines, peers and allocations just now.
#pragma once

#include "core/site_state.h"

namespace sheaf::core {

struct Trouble {
  Topic event = Topic::node_down;
  std::string subject;
  std::string message;
  std::string remedy;
};

// A lent machine that is off or asleep is none, and nor is a node that somebody has drained.
[[nodiscard]] std::vector<Trouble> troubles_of(const SiteState& state);

}  // namespace sheaf::core
