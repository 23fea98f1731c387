// `sheaf up` and `sheaf down`.

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/size.h"
#include "cli/daemons.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/wait.h"
#include "formats/config.h"
#include "model/limits.h"
#include "model/words.h"

namespace sheaf::cli {
namespace {

constexpr std::string_view kAuto = "auto";

Result<std::optional<int>> count_from(const GivenOption& option, int least, int most) {
  if (option.value == kAuto) return std::nullopt;
  const auto count = parse_integer<int>(option.value);
  if (count >= least && count <= most) return count;
  return fail(ErrorCode::usage, fmt::format("--{} takes a number from {} to {}, not {}",
                                            option.name, least, most, in_quotes(option.value)));
}

Result<std::optional<std::int64_t>> memory_from(const GivenOption& option) {
  if (option.value == kAuto) return std::nullopt;
  const auto bytes = parse_bytes(option.value, kMiB);
  if (bytes && *bytes > 0) return to_mib(*bytes);
  return fail(ErrorCode::usage,
              "--memory takes a size such as 16G, not " + in_quotes(option.value));
}

Result<UpOptions> with_changes(UpOptions options, const ParsedWords& words) {
  for (const GivenOption& option : words.options) {
    const auto& [name, value] = option;
    if (name == "name") options.name = value;
    if (name == "config") options.config = value.empty() ? "" : std::filesystem::absolute(value);
    if (name == "cpus") options.cpus = SHEAF_TRY(count_from(option, 1, kMaxCount));
    if (name == "gpus") options.gpus = SHEAF_TRY(count_from(option, 0, kMostGpus));
    if (name == "memory") options.memory_mib = SHEAF_TRY(memory_from(option));
    if (name == "agent" || name == "no-agent") options.agent = name == "agent";
  }
  auto settings = resolve_settings(options);
  if (!settings && settings.error().code == ErrorCode::not_found && !words.has("config")) {
    settings.error().hint = "`sheaf up --config ''` forgets this file";
  }
  options.settings = SHEAF_TRY(std::move(settings));
  return options;
}

void warn_if_closed(std::filesystem::path folder) {
  for (; folder != folder.root_path(); folder = folder.parent_path()) {
    struct stat facts{};
    if (stat(folder.c_str(), &facts) != 0 || (facts.st_mode & S_IXOTH) != 0) continue;
    chat(fmt::format("Other users cannot reach this site, because {} is closed to them.",
                     folder.string()));
    return;
  }
}

Result<Exit> up(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const Home home = Home::own();
  // Checked before anything is made, so that a mistake leaves nothing behind.
  SHEAF_TRY(with_changes({}, words));
  Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
  const UpOptions before = SHEAF_TRY(recall_options(home));
  const UpOptions options = SHEAF_TRY(with_changes(before, words));
  // Stopped first, so that a running daemon always has the settings that are remembered.
  if (options.settings.site != before.settings.site) SHEAF_TRY(daemons.stop(Daemon::site));
  if (options.settings.node != before.settings.node || !options.agent) {
    SHEAF_TRY(daemons.stop(Daemon::agent));
  }
  SHEAF_TRY(remember_options(home, options));
  SHEAF_TRY(daemons.bring_up(options.agent));

  Client client(home);
  const auto site = SHEAF_TRY(client.get<SiteView>("/v1/site"));
  for (const std::string& notice : site.notices) warn(notice);
  if (words.has("json")) print_json(site);
  if (!is_chatty()) return Exit::success;
  chat(fmt::format("Site {} is up in {}, for {}.", site.name, home.root.string(),
                   site.shared ? "every local user" : site.owner + " alone"));
  if (site.shared) warn_if_closed(home.root);
  for (const NodeView& node : SHEAF_TRY(client.get<std::vector<NodeView>>("/v1/nodes"))) {
    if (node.state == NodeState::down) continue;
    chat(fmt::format("Node {} offers {}.", node.name, sheaf::in_words(node.capacity())));
  }
  return Exit::success;
}

Result<std::vector<JobView>> active_jobs(Client& client) {
  return list_jobs(client, {{"state", "staging,running,suspended"}});
}

// The daemons may be down while their jobs run, so it starts them if it must.
Result<void> cancel_running(Daemons& daemons, const Home& home, Shutdown& result) {
  if (access(home.database().c_str(), F_OK) != 0) return {};
  SHEAF_TRY(daemons.bring_up(false, {"--stopping"}));
  Client client(home);
  const auto ids = SHEAF_TRY(client.call({.method = "POST", .path = "/v1/site/wind-down"})
                                 .and_then(from_json<std::vector<TaskRef>>));
  if (!ids.empty()) SHEAF_TRY(daemons.bring_up(true, {"--stopping"}));
  for (const TaskRef& id : ids) SHEAF_TRY(await_end(client, id, {}, Progress::hidden));
  result.cancelled = ids;
  return {};
}

Result<Exit> down(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const Home home = Home::own();
  Shutdown result;
  Result<void> cancelled;
  if (access(home.options().c_str(), F_OK) == 0 || errno != ENOENT) {
    Daemons daemons = SHEAF_TRY(Daemons::take_charge(home));
    result.was_up = daemons.is_running(Daemon::site) || daemons.is_running(Daemon::agent);
    if (words.has("cancel")) {
      cancelled = cancel_running(daemons, home, result);
    } else if (Client client(home); result.was_up) {
      for (const JobView& job : active_jobs(client).value_or(std::vector<JobView>())) {
        result.left_running.push_back(job.id);
      }
    }
    SHEAF_TRY(daemons.stop(Daemon::site));
    SHEAF_TRY(daemons.stop(Daemon::agent));
    unlink(home.socket().c_str());
  }
  SHEAF_TRY(cancelled.map_error([](Error error) {
    return located("the site is down, but its jobs were not cancelled", std::move(error));
  }));

  if (words.has("json")) print_json(result);
  if (!result.cancelled.empty()) {
    chat("Cancelled " + counted(std::ssize(result.cancelled), "job") + ".");
  }
  chat(result.was_up ? "The site is down." : "No site was running in " + home.root.string() + ".");
  if (!result.left_running.empty()) {
    chat(fmt::format("{} will carry on; `sheaf up` collects the results.",
                     counted(std::ssize(result.left_running), "running job")));
  }
  return Exit::success;
}

}  // namespace

Command up_command() {
  return {.name = "up",
          .summary = "start a site on this machine",
          .forms = {"[OPTIONS]"},
          .about =
              "Starts whichever of the site and its agent is down, and returns when both are "
              "ready.\nStarted by root, the site serves every local user; otherwise only you. "
              "Its state is in\nSHEAF_HOME, by default ~/.local/state/sheaf, or /var/lib/sheaf "
              "for root.\n\nOptions are remembered; 'auto' forgets a number. Changed settings "
              "apply at once, and\nrunning jobs carry on.",
          .options = {{"name", 0, "NAME", "the site's name; by default the host's"},
                      {"config", 0, "FILE", "a TOML file of settings"},
                      {"cpus", 0, "N", "CPUs to offer, which may be more than there are"},
                      {"memory", 0, "SIZE", "memory to offer, such as 16G"},
                      {"gpus", 0, "N", "GPUs to offer; by default those that nvidia-smi lists"},
                      {"no-agent", 0, "", "run no jobs on this machine"},
                      {"agent", 0, "", "undo --no-agent"}},
          .run = up};
}

Command down_command() {
  return {.name = "down",
          .summary = "stop the site",
          .forms = {"[OPTIONS]"},
          .about =
              "Stops this installation's site and agent. Running jobs carry on within their "
              "limits, and\nwaiting jobs keep their place until the next `sheaf up`.",
          .options = {{"cancel", 0, "", "cancel the jobs that are running first"}},
          .run = down};
}

}  // namespace sheaf::cli
