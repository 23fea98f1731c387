// checks.h: whether a node is fit for jobs: before one starts, and from time to time.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "formats/config.h"
#include "model/node.h"
#include "net/crew.h"

namespace sheaf::agent {

// Why it is not, by its folders and its owner's shell text. Empty if it is. Blocks.
[[nodiscard]] std::string health_fault(const std::vector<std::string>& folders,
                                       const std::string& check);

// Runs the periodic checks off the loop, and keeps what they last found.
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
