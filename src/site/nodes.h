// nodes.h: the routes that show nodes, let an administrator change them, and let one leave.
#pragma once

#include <vector>

#include "site/agents.h"
#include "site/gate.h"
#include "site/route.h"

namespace sheaf::site {

class Nodes {
 public:
  Nodes(Driver& driver, Agents& agents, Gate& gate)
      : driver_(driver), agents_(agents), gate_(gate) {}

  [[nodiscard]] std::vector<Route> routes();

 private:
  [[nodiscard]] Result<void> list(const Call& call);
  [[nodiscard]] Result<void> show(const Call& call);
  [[nodiscard]] Result<void> control(NodeAction action, const Call& call);
  [[nodiscard]] Result<void> leave(Call call);

  Driver& driver_;
  Agents& agents_;
  Gate& gate_;
};

}  // namespace sheaf::site
