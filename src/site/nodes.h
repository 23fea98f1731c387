// nodes.h: the routes that show nodes, and those that let an administrator change them.
#pragma once

#include <functional>
#include <vector>

#include "site/agents.h"
#include "site/route.h"

namespace sheaf::site {

class Nodes {
 public:
  // `revoke` keeps a node that has been removed from joining again.
  Nodes(Driver& driver, Agents& agents, std::function<Result<void>(NodeId)> revoke)
      : driver_(driver), agents_(agents), revoke_(std::move(revoke)) {}

  [[nodiscard]] std::vector<Route> routes();

 private:
  [[nodiscard]] Result<void> list(const Call& call);
  [[nodiscard]] Result<void> show(const Call& call);
  [[nodiscard]] Result<void> control(NodeAction action, const Call& call);

  Driver& driver_;
  Agents& agents_;
  std::function<Result<void>(NodeId)> revoke_;
};

}  // namespace sheaf::site
