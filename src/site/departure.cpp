#include "site/departure.h"

namespace sheaf::site {
namespace {

Result<void> clear_node(Driver& driver, const Call& call) {
  const core::SiteState& state = driver.state();
  const auto host = call.node ? state.hosts.find(*call.node) : state.hosts.end();
  std::vector<TaskRef> tasks;
  if (host != state.hosts.end()) {
    for (const AttemptId id : host->second.attempts()) {
      const AttemptRecord& attempt = state.attempts.at(id);
      const core::Job* job = state.find(attempt.job);
      // An abandoned attempt's task may be running elsewhere by now.
      if (job != nullptr && attempt.fate == Fate::outcome) tasks.push_back(job->ref(attempt.task));
    }
    const Actor owner = owner_of(host->second);
    SHEAF_TRY(driver.apply(core::HealthChanged{host->first, {.fault = "its agent is stopping"}}));
    for (const TaskRef& task : tasks) {
      SHEAF_TRY(
          driver.apply(core::Control{.actor = owner, .action = Action::cancel, .target = task}));
    }
  }
  driver.when_stored([call, tasks](const Result<void>& stored) {
    call.answer(stored.map([&] { return tasks; }));
  });
  return {};
}

}  // namespace

Actor owner_of(const NodeRecord& node) {
  return {.user = {.name = "the owner of node " + node.spec.name}, .admin = true};
}

Route departure_route(Driver& driver) {
  return {
      "POST", "/v1/link/wind-down", {Role::node}, std::bind_front(clear_node, std::ref(driver))};
}

}  // namespace sheaf::site
