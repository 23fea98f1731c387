// troubles.h: what is wrong with a site's nodes, engines, peers and allocations just now.
#pragma once

#include "core/site_state.h"

namespace sheaf::core {

struct Trouble {
  Topic event = Topic::node_down;
  std::string subject;
  std::string message;
  std::string remedy;
  bool stops_work = false;
};

// A lent machine that is off or asleep is none, and nor is a node that somebody has drained.
[[nodiscard]] std::vector<Trouble> troubles_of(const SiteState& state);
// The subject is a check on a node that is down, and so cannot say whether it passes.
[[nodiscard]] bool is_out_of_sight(const SiteState& state, std::string_view subject);

}  // namespace sheaf::core
