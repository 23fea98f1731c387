// `sheaf up`.

#include <sys/stat.h>

#include <algorithm>

#include "cli/client.h"
#include "cli/daemons.h"
#include "cli/output.h"
#include "cli/owner.h"
#include "cli/policy.h"
#include "cli/up_options.h"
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
  const bool had_site = daemons.is_running(Daemon::site);
  SHEAF_TRY(daemons.apply(before, options));
  for (const std::string& clash : overridden_settings(options, words)) warn(clash);
  if (joined) {
    Identity me = joined->identity;
    me.linked = true;
    if (words.has("json")) print_json(me);
    chat(fmt::format("Node {} is up, and with site {}.", me.name, me.site));
    describe_lending(home, before.settings.node.owner);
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
    if (node.kind != NodeKind::engine) continue;
    if (node.state != NodeState::down) {
      if (node.message) warn(fmt::format("engine {}: {}", node.name, *node.message));
      continue;
    }
    warn(fmt::format("engine {} is down: {}{}", node.name, node.message.value_or(""),
                     had_site ? "; a site takes a new PATH only after `sheaf down`" : ""));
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

}  // namespace

Command up_command() {
  return {
      .name = "up",
      .summary = "start a site on this machine, or its agent if it is a node",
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

}  // namespace sheaf::cli
