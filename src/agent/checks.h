// checks.h: runs a node's periodic health checks, off the loop, and keeps what they last found.
#pragma once

#include <list>
#include <optional>

#include "formats/config.h"
#include "model/node.h"
#include "net/crew.h"

namespace sheaf::agent {

// What is wrong, or nothing. Blocks.
[[nodiscard]] std::string run_check(const NodeCheck& check);

class Checks {
 public:
  Checks(net::Loop& loop, const std::vector<NodeCheck>& checks, net::Task on_change);

  // A node takes no jobs until each check that can drain it has passed.
  [[nodiscard]] Health added_to(Health health) const;

 private:
  struct Runner {
    Runner(net::Loop& loop, NodeCheck what) : check(std::move(what)), timer(loop) {}

    NodeCheck check;
    std::optional<std::string> trouble;  // Empty until its first answer.
    net::Timer timer;
  };

  void run(Runner& runner);
  void note(Runner& runner, const std::string& trouble);

  std::list<Runner> runners_;
  net::Task on_change_;
  net::Crew crew_;
};

}  // namespace sheaf::agent
