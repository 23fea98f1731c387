#include "site/waking.h"

#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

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
      [what = Spawn{{"/bin/sh", "-ec", order.command}, {}, environment}, kPatience] {
        return run_to_end(what, "", kPatience);
      },
      [node = order.node](const Result<Finished>& run) {
        if (run && run->succeeded) return;
        log::warn("cannot wake node {}: {}", node,
                  printable(trim(run ? run->errors : run.error().message)));
      });
}

}  // namespace sheaf::site
