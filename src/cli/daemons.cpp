#include "cli/daemons.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/accounts.h"
#include "base/pid_file.h"
#include "base/process.h"
#include "cli/client.h"
#include "cli/units.h"
#include "cli/up_options.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration kStartAllowance = 60s;
constexpr Duration kStopAllowance = 10s;
// A site learns that its disk has room again only when it next has something to store.
constexpr Duration kRecoveryAllowance = 1s;
constexpr Duration kJoinPause = 5ms;
constexpr Duration kRemoteJoinPause = 25ms;
constexpr Duration kAskPatience = 30s;

// Whether the site has a link to the node that the endpoint speaks for.
Result<bool> is_linked(const net::Endpoint& site) {
  return SHEAF_TRY(net::ask(site, {.path = "/v1/me"}, kAskPatience).and_then(from_json<Identity>))
      .linked;
}

auto not_joined(const Home& home) {
  return fail(ErrorCode::system, "the agent has not joined the site",
              "its log is " + home.log(Daemon::agent));
}

}  // namespace

Result<Daemons> Daemons::take_charge(const Home& home) {
  const std::string root = home.root.string();
  const mode_t mode = geteuid() == 0 ? 0711 : 0700;
  SHEAF_TRY(make_folder(root, mode));
  struct stat facts{};
  if (stat(root.c_str(), &facts) != 0) return os_error("cannot use " + root);
  // Whoever owns the folder could replace the socket, the store or a keeper's journal.
  if (facts.st_uid != geteuid() && facts.st_uid != 0) {
    return fail(ErrorCode::forbidden,
                fmt::format("{} belongs to {}", root, login_of(facts.st_uid).name),
                "run this as that user, or set SHEAF_HOME to a folder of your own");
  }
  // An empty folder, as from mktemp, is ours to set up. One with other things in it is not.
  if (std::error_code error; std::filesystem::is_empty(home.root, error)) chmod(root.c_str(), mode);

  Fd lock = SHEAF_TRY(open_file(home.lock(), O_WRONLY | O_CREAT));
  if (flock(lock.get(), LOCK_EX) != 0) return os_error("cannot lock " + root);
  return Daemons(home, std::move(lock));
}

bool Daemons::is_running(Daemon daemon) const {
  return pid_file_holder(home_.pid_file(daemon)).has_value();
}

Result<void> Daemons::start(Daemon daemon, const std::vector<std::string>& options) const {
  const auto refusal = [&](std::string_view why) {
    return fail(ErrorCode::system, fmt::format("the {} did not start: {}", name_of(daemon), why),
                "its log is " + home_.log(daemon));
  };
  if (options.empty() && has_unit(home_, daemon)) {
    const Result<void> started = start_unit(daemon);
    return started ? started : refusal(started.error().message);
  }
  const Fd log = SHEAF_TRY(open_file(home_.log(daemon), O_WRONLY | O_CREAT | O_APPEND));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("cannot make a pipe");
  const Fd news(ends[0]);
  {
    const Fd ready(ends[1]);
    std::vector<std::string> command{sibling_program("sheafd"), name_of(daemon), "--home",
                                     home_.root.string(),       "--ready-fd",    "3"};
    command.insert(command.end(), options.begin(), options.end());
    SHEAF_TRY(spawn({std::move(command), {-1, log.get(), log.get(), ready.get()}}));
  }
  const std::string word = await_readable(news.get(), kStartAllowance)
                               ? read_all(news.get(), "").value_or("")
                               : "it is taking too long";
  if (word == "ready") return {};
  return refusal(word.empty() ? "it died" : word);
}

Result<void> Daemons::switch_to(const UpOptions& from, const UpOptions& to) {
  // Stopped first, so that a running daemon always has the settings that are remembered.
  if (to.settings.site != from.settings.site) SHEAF_TRY(stop(Daemon::site));
  if (to.settings.node != from.settings.node || !to.agent) SHEAF_TRY(stop(Daemon::agent));
  return remember_options(home_, to);
}

Result<void> Daemons::apply(const UpOptions& before, const UpOptions& after) {
  const bool had_site = is_running(Daemon::site);
  const bool had_agent = is_running(Daemon::agent);
  auto applied = switch_to(before, after).and_then([&] { return bring_up(after.agent); });
  if (applied && had_site) return reload_policy();
  const bool same =
      after.settings.site == before.settings.site && after.settings.node == before.settings.node;
  if (applied || same || applied.error().code != ErrorCode::system) return applied;

  Result<void> undone = switch_to(after, before);
  if (undone && !had_site) undone = stop(Daemon::site);
  if (undone && !had_agent) undone = stop(Daemon::agent);
  if (undone && (had_site || had_agent)) undone = bring_up(had_agent);
  Error error = blame_config(after, applied.error());
  error.hint = undone ? "the earlier settings still apply"
                      : "going back to the earlier settings failed too: " + undone.error().message;
  return fail(std::move(error));
}

Result<void> Daemons::reload_policy() const {
  SHEAF_TRY(Client(home_).call({.method = "POST", .path = "/v1/policy/reload"}));
  return {};
}

Result<void> Daemons::set_policy(const UpOptions& options) {
  SHEAF_TRY(remember_options(home_, options));
  return is_running(Daemon::site) ? reload_policy() : Result<void>();
}

Result<void> Daemons::bring_up_node(net::Membership node) {
  const auto deadline = Clock::now() + kStartAllowance;
  for (bool nudged = false; Clock::now() < deadline;
       std::this_thread::sleep_for(kRemoteJoinPause)) {
    if (!is_running(Daemon::agent)) SHEAF_TRY(start(Daemon::agent, {}));
    auto linked = node.use([&] { return is_linked(node.site); });
    if (!linked && linked.error().code == ErrorCode::unreachable) {
      linked.error().hint = "the agent is running, and joins as soon as it can";
    }
    const auto agent = pid_file_holder(home_.pid_file(Daemon::agent));
    if (SHEAF_TRY(linked) && agent) return {};
    if (agent && !std::exchange(nudged, true)) kill(*agent, SIGHUP);
  }
  return not_joined(home_);
}

Result<void> Daemons::bring_up(bool with_agent, const std::vector<std::string>& site_options) {
  if (auto node = SHEAF_TRY(net::Membership::recall(home_.node())))
    return bring_up_node(*std::move(node));
  Client client(home_);
  const auto began = Clock::now();
  const auto deadline = began + kStartAllowance;
  // A daemon that has just been killed may hold its lock a moment longer, so look again each time.
  for (bool nudged = false;; std::this_thread::sleep_for(kJoinPause)) {
    if (!is_running(Daemon::site)) SHEAF_TRY(start(Daemon::site, site_options));
    if (with_agent && !is_running(Daemon::agent)) SHEAF_TRY(start(Daemon::agent, {}));

    const auto site = client.get<SiteView>("/v1/site");
    const bool joined =
        site && (!with_agent || is_linked({home_.socket(), home_.agent_key()}) == true);
    if (joined && is_running(Daemon::site) && (!with_agent || is_running(Daemon::agent))) return {};
    if (!site && Clock::now() > deadline) return fail(site.error());
    // An agent cannot stay joined to a site that is unable to store its reports.
    if (site && !site->writable && Clock::now() > began + kRecoveryAllowance) {
      return fail(ErrorCode::storage, site->notices.back());
    }
    if (Clock::now() > deadline) return not_joined(home_);
    const auto agent = pid_file_holder(home_.pid_file(Daemon::agent));
    if (site && agent && !std::exchange(nudged, true)) kill(*agent, SIGHUP);
  }
}

Result<void> Daemons::stop(Daemon daemon) const {
  if (has_unit(home_, daemon)) SHEAF_TRY(stop_unit(daemon));
  const auto pid = pid_file_holder(home_.pid_file(daemon));
  if (!pid) return {};
  const Fd process = watch_process(*pid);
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (!is_running(daemon)) return {};
    kill(*pid, signal);
    if (await_readable(process.get(), kStopAllowance)) return {};
  }
  return fail(ErrorCode::system,
              fmt::format("the {}, process {}, will not stop", name_of(daemon), *pid));
}

}  // namespace sheaf::cli
