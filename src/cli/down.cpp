// `sheaf down`.

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cli/daemons.h"
#include "cli/output.h"
#include "cli/owner.h"
#include "cli/selection.h"
#include "cli/wait.h"
#include "cli/wind_down.h"
#include "model/grid_views.h"

namespace sheaf::cli {
namespace {

Result<std::vector<JobView>> active_jobs(Client& client) {
  return list_jobs(client, {{"state", "staging,running,suspended"}});
}

// Or they would start while the site is down. An engine that is slow must not keep the site up.
Result<void> await_withdrawals(Client& client) {
  const auto has_some = [](const NodeView& it) {
    return it.engine_state && it.engine_state->queued + it.engine_state->pilots > 0;
  };
  const auto deadline = std::chrono::steady_clock::now() + Seconds{10};
  while (std::ranges::any_of(SHEAF_TRY(client.get<std::vector<NodeView>>("/v1/nodes")), has_some) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(Duration{100});
  }
  return {};
}

// Until a peer has heard how its jobs have ended here, it cannot run them anywhere else.
Result<void> await_farewells(Client& client) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  const auto is_owed = [](const PeerView& it) {
    return it.state != PeerState::down && it.jobs_here + it.jobs_there > 0;
  };
  for (;; std::this_thread::sleep_for(20ms)) {
    const auto peers = SHEAF_TRY(client.get<std::vector<PeerView>>("/v1/sites"));
    if (std::ranges::any_of(peers, is_owed) && std::chrono::steady_clock::now() < deadline)
      continue;
    for (const PeerView& peer : peers) {
      if (peer.jobs_here == 0) continue;
      warn(fmt::format("site {} learns of the end of {} only when this site is up again", peer.name,
                       counted(peer.jobs_here, "task")));
    }
    return {};
  }
}

Result<JobView> await_cancelled(Client& client, const TaskRef& id) {
  JobView job = SHEAF_TRY(glance(client, id, Seconds{15}));
  if (has_ended(job.state)) return job;
  chat(fmt::format(
      "Job {0} has not ended yet. If its node is down, `sheaf cancel --force {0}` gives it up.",
      id.text()));
  return await_end(client, id, {}, Progress::hidden);
}

// The daemons may be down while their jobs run, so it starts them if it must.
Result<void> cancel_running(Daemons& daemons, const Home& home, Shutdown& result) {
  if (auto node = SHEAF_TRY(net::Membership::recall(home.node()))) {
    result.cancelled = SHEAF_TRY(clear_node(daemons, home, *std::move(node)));
    return {};
  }
  if (access(home.database().c_str(), F_OK) != 0) return {};
  SHEAF_TRY(daemons.bring_up(false, {"--stopping"}));
  Client client(home);
  const auto ids = SHEAF_TRY(client.call({.method = "POST", .path = "/v1/site/wind-down"})
                                 .and_then(from_json<std::vector<TaskRef>>));
  const UpOptions options = SHEAF_TRY(recall_options(home));
  // An agent would give a node to a site that is to have none.
  const bool needs_agent = options.agent || !keeper_sockets(home).empty();
  if (!ids.empty() && needs_agent) SHEAF_TRY(daemons.bring_up(true, {"--stopping"}));
  for (const TaskRef& id : ids) SHEAF_TRY(await_cancelled(client, id));
  result.cancelled = ids;
  if (!options.settings.site.engines.empty()) SHEAF_TRY(await_withdrawals(client));
  return await_farewells(client);
}

Result<Exit> down(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const Home home = Home::own();
  const char* what = net::Membership::recall(home.node()).value_or(std::nullopt) ? "agent" : "site";
  Shutdown result;
  Result<void> cancelled;
  if (access(home.options().c_str(), F_OK) == 0 || errno != ENOENT) {
    Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
    result.was_up = daemons.is_running(Daemon::site) || daemons.is_running(Daemon::agent);
    if (words.has("cancel")) cancelled = cancel_running(daemons, home, result);
    send_guests_away(home);
    if (Client client(home); !words.has("cancel") && daemons.is_running(Daemon::site)) {
      for (const JobView& job : active_jobs(client).value_or(std::vector<JobView>())) {
        result.left_running.push_back(job.id);
      }
    }
    SHEAF_TRY(daemons.stop(Daemon::site));
    SHEAF_TRY(daemons.stop(Daemon::agent));
    unlink(home.socket().c_str());
  }
  SHEAF_TRY(cancelled.map_error([&](Error error) {
    return located(fmt::format("the {} is down, but its jobs were not cancelled", what),
                   std::move(error));
  }));

  if (words.has("json")) print_json(result);
  if (!result.cancelled.empty()) {
    chat("Cancelled " + counted(std::ssize(result.cancelled), "job") + ".");
  }
  chat(result.was_up ? fmt::format("The {} is down.", what)
                     : fmt::format("No {} was running in {}.", what, home.root.string()));
  if (!result.left_running.empty()) {
    chat(fmt::format("{} will carry on; `sheaf up` collects the results.",
                     counted(std::ssize(result.left_running), "running job")));
  }
  return Exit::success;
}

}  // namespace

Command down_command() {
  return {.name = "down",
          .summary = "stop the site, or this node's agent",
          .forms = {"[OPTIONS]"},
          .about =
              "Stops this installation's site and agent. Running jobs carry on within their "
              "limits, and\nwaiting jobs keep their place until the next `sheaf up`. A lent "
              "machine's jobs leave first.",
          .options = {{"cancel", 0, "", "cancel the jobs that are running first"}},
          .run = down};
}

}  // namespace sheaf::cli
