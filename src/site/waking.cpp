#include "site/waking.h"

#include "base/log.h"
#include "base/process.h"

namespace sheaf::site {

void wake(net::Crew& crew, const core::Wake& order) {
  constexpr Seconds kPatience{30};
  std::vector<std::string> environment{"SHEAF_NODE=" + order.node, "SHEAF_MAC=" + order.mac};
  for (std::string& variable : own_environment()) {
    if (!variable.starts_with("SHEAF_NODE=") && !variable.starts_with("SHEAF_MAC="))
      environment.push_back(std::move(variable));
  }
  log::info("waking node {}", order.node);
  crew.run(
      "waking",
      [command = order.command, environment, kPatience] {
        return output_of_shell(command, kPatience, environment);
      },
      [node = order.node](const Result<std::string>& run) {
        if (!run) log::warn("cannot wake node {}: {}", node, run.error().message);
      });
}

}  // namespace sheaf::site
