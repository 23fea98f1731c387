// `sheaf up` and `sheaf down`.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "cli/daemons.h"
#include "cli/departure.h"
#include "cli/output.h"
#include "cli/owner.h"
#include "cli/policy.h"
#include "cli/selection.h"
#include "cli/up_options.h"
#include "cli/wait.h"
#include "model/grid_views.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

void warn_if_closed(std::filesystem::path folder) {
  for (; folder != folder.root_path(); folder = folder.parent_path()) {
    struct stat facts{};
    if (stat(folder.c_str(), &facts) != 0 || (facts.st_mode & S_IXOTH) != 0) continue;
    chat(fmt::format("Other users cannot reach this site, because {} is closed to them.",
                     folder.string()));
    return;
  }
}

Result<void> confine_to_node(UpOptions& options, const ParsedWords& words, const Identity& node) {
  for (const std::string_view option : {"name", "listen", "no-agent"}) {
    if (!words.has(option)) continue;
    return fail(ErrorCode::usage,
                fmt::format("--{} is for a site, and this is node {} of site {}", option, node.name,
                            node.site),
                "for a site of your own, set SHEAF_HOME to another folder");
  }
  options.settings.site = {};
  options.settings.policy = {};
  options.settings.node.name = node.name;
  return {};
}

void describe_offers(const std::vector<NodeView>& nodes) {
  for (const NodeView& node : nodes) {
    if (node.state == NodeState::down) continue;
    if (node.kind == NodeKind::agent) {
      chat(fmt::format("Node {} offers {}.", node.name, sheaf::in_words(node.capacity())));
    } else if (node.kind == NodeKind::engine) {
      const auto is_its = [&](const NodeView& it) {
        return it.kind == NodeKind::engine_node && it.engine == node.name;
      };
      chat(fmt::format("Engine {} has {}.", node.name,
                       counted(std::ranges::count_if(nodes, is_its), "node")));
    }
  }
}

Result<Exit> up(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const Home home = Home::own();
  // Checked before anything is made, so that a mistake leaves nothing behind.
  SHEAF_TRY(with_changes({}, words));
  Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
  const UpOptions before = SHEAF_TRY(recall_options(home));
  UpOptions options = SHEAF_TRY(with_changes(before, words));
  const auto joined = SHEAF_TRY(net::Membership::recall(home.node()));
  if (joined) SHEAF_TRY(confine_to_node(options, words, joined->identity));
  SHEAF_TRY(try_out(before, options));
  SHEAF_TRY(daemons.apply(before, options));
  if (joined) {
    Identity me = joined->identity;
    me.linked = true;
    if (words.has("json")) print_json(me);
    chat(fmt::format("Node {} is up, and with site {}.", me.name, me.site));
    return Exit::success;
  }
  if (const auto login = net::Membership::recall(home.login()).value_or(std::nullopt)) {
    warn(fmt::format(
        "until `sheaf down`, commands go to this site and not to {}, where you are logged in",
        login->identity.site));
  }

  Client client(home);
  const auto site = SHEAF_TRY(client.get<SiteView>("/v1/site"));
  for (const std::string& notice : site.notices) warn(notice);
  for (const std::string& doubt : doubts_about(options.settings.policy)) warn(doubt);
  // Asking makes the site wait a moment for its engines, so that the first job finds their nodes.
  const bool wants_nodes = is_chatty() || !options.settings.site.engines.empty();
  const auto nodes = wants_nodes ? SHEAF_TRY(client.get<std::vector<NodeView>>("/v1/nodes"))
                                 : std::vector<NodeView>();
  for (const NodeView& node : nodes) {
    if (node.kind != NodeKind::engine || node.state != NodeState::down) continue;
    warn(fmt::format("engine {} is down: {}", node.name, node.message.value_or("")));
  }
  if (words.has("json")) print_json(site);
  if (!is_chatty()) return Exit::success;
  chat(fmt::format("Site {} is up in {}, for {}.", site.name, home.root.string(),
                   site.shared ? "every local user" : site.owner + " alone"));
  if (site.shared) warn_if_closed(home.root);
  if (site.address)
    chat(fmt::format("Other machines reach it at {}; `sheaf invite` lets them in.", *site.address));
  describe_offers(nodes);
  return Exit::success;
}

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
  for (const TaskRef& id : ids) SHEAF_TRY(await_end(client, id, {}, Progress::hidden));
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

Command up_command() {
  return {
      .name = "up",
      .summary = "start a site on this machine",
      .forms = {"[OPTIONS]"},
      .about =
          "Starts whichever of the site and its agent is down, and returns when both are "
          "ready.\nStarted by root, the site serves every local user; otherwise only you. "
          "Its state is in\nSHEAF_HOME, by default ~/.local/state/sheaf, or /var/lib/sheaf "
          "for root.\nAfter `sheaf join` as a node, it starts only the agent.\n\nOptions are "
          "remembered; 'auto' forgets a number. Changed settings "
          "apply at once, and\nrunning jobs carry on.",
      .options = with_node_options(
          {{"name", 0, "NAME", "the site's name; by default the host's"},
           {"listen", 0, "HOST:PORT", "let other machines join; port 0 picks one, and '' stops it"},
           {"no-agent", 0, "", "run no jobs on this machine"},
           {"agent", 0, "", "undo --no-agent"}}),
      .run = up};
}

Command down_command() {
  return {.name = "down",
          .summary = "stop the site",
          .forms = {"[OPTIONS]"},
          .about =
              "Stops this installation's site and agent. Running jobs carry on within their "
              "limits, and\nwaiting jobs keep their place until the next `sheaf up`. A lent "
              "machine's jobs leave first.",
          .options = {{"cancel", 0, "", "cancel the jobs that are running first"}},
          .run = down};
}

}  // namespace sheaf::cli
