// `sheaf leave`.

#include <fnmatch.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/daemons.h"
#include "cli/output.h"
#include "cli/owner.h"
#include "cli/wind_down.h"
#include "exec/protocol.h"
#include "exec/tree_walk.h"
#include "model/node_control.h"

namespace sheaf::cli {
namespace {

constexpr Seconds kPatience{30};

// Gives whether the site has heard it, or has removed the node already.
Result<bool> tell_site(net::Membership& node, const net::Request& request, bool insist) {
  const auto told = node.use([&] { return net::ask(node.site, request, kPatience); });
  if (told || told.error().field == kRevokedField) return true;
  if (insist || told.error().code == ErrorCode::forbidden) return false;
  Error error = told.error();
  if (error.code == ErrorCode::unreachable)
    error.hint = "try again later, or add --force to leave without telling it";
  return fail(std::move(error));
}

// An agent names each keeper with twelve random hexadecimal digits.
bool is_a_keepers(const std::string& folder) {
  const std::string pattern = keeper::title_of("????????????");
  return fnmatch(pattern.c_str(), folder.c_str(), 0) == 0 &&
         folder.find_first_not_of("0123456789abcdef", pattern.find('?')) == std::string::npos;
}

// By name, since the folder may hold a login, or things that are not Sheaf's.
void remove_state(const Home& home) {
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator(home.scratch(), none)) {
    if (is_a_keepers(entry.path().filename().string())) remove_tree(entry.path());
  }
  remove_tree(home.cache());
  remove_tree(home.keepers());
  const std::string own = home.folder(Daemon::agent);
  for (const std::string& file :
       {own + "/guests", own + "/owner.json", own + "/scores", own + "/topology.xml",
        home.node() + ".json", home.node() + ".pem", home.node() + ".lock", home.options(),
        home.agent_socket(), home.pid_file(Daemon::agent), home.log(Daemon::agent), home.lock()}) {
    unlink(file.c_str());
  }
  for (const std::string& folder : {own, home.scratch(), home.root.string()}) rmdir(folder.c_str());
}

Result<Exit> leave(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const Home home = Home::own();
  auto node = SHEAF_TRY(net::Membership::recall(home.node()));
  if (!node && net::Membership::recall(home.login()).value_or(std::nullopt)) {
    return fail(ErrorCode::not_found, "this is a user's login, and no node",
                fmt::format("to log out, remove {0}.json and {0}.pem", home.login()));
  }
  if (!node) {
    return fail(ErrorCode::not_found, home.root.string() + " is no node of another site",
                "run this as the user who ran `sheaf join`; `sheaf sites remove` ends a peering");
  }
  Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
  const bool insist = words.has("force");
  const bool is_lent = SHEAF_TRY(recall_options(home)).settings.node.owner.is_lent;
  // Jobs must not be sent away for a leave that is then refused.
  if (!insist) SHEAF_TRY(tell_site(*node, {.path = "/v1/me"}, insist));
  send_guests_away(home);
  const net::Request farewell{.method = "POST",
                              .path = "/v1/link/leave",
                              .body = to_json(NodeOptions{.force = insist || is_lent})};
  const bool site_knows = SHEAF_TRY(tell_site(*node, farewell, insist));
  if (site_knows) SHEAF_TRY(clear_node(daemons, home, *node));
  SHEAF_TRY(daemons.stop(Daemon::agent));
  // From here on the folder is no node, so a second `leave` could not finish the work.
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) std::ignore = std::signal(number, SIG_IGN);
  if (!keeper_sockets(home).empty()) chat("Stopping its jobs.");
  // Without this file, porters stop trying to reach the site.
  unlink((home.node() + ".json").c_str());
  if (const auto dismissed = dismiss_keepers(home); !dismissed)
    warn("a job may be left: " + dismissed.error().message);
  remove_state(home);

  const Identity& was = node->identity;
  if (words.has("json")) print_json(was);
  chat(
      fmt::format("This machine has left site {}, and its key, cache and log are gone.", was.site));
  if (!site_knows)
    warn(fmt::format("site {} was not told; ask for `sheaf nodes remove --force {}` there",
                     was.site, was.name));
  return Exit::success;
}

}  // namespace

Command leave_command() {
  return {
      .name = "leave",
      .summary = "take this node out of its site for good",
      .forms = {"[OPTIONS]"},
      .about =
          "Undoes `sheaf join` for a node. The site forgets it, its agent stops, and its key,\n"
          "cache and log are removed. A lent machine's jobs leave first, and run again elsewhere.",
      .options = {{"force", 0, "", "although it has jobs, or the site cannot be reached"}},
      .run = leave};
}

}  // namespace sheaf::cli
