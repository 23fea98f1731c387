#include "cli/wind_down.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <thread>

#include "base/json.h"
#include "exec/protocol.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration kPatience = 30s;  // Beyond the time that a job gets to stop.
constexpr Duration kPause = 20ms;

Result<std::vector<TaskRef>> cancel_at_site(Daemons& daemons, net::Membership& node) {
  SHEAF_TRY(daemons.bring_up(true));
  const net::Request request{.method = "POST", .path = "/v1/link/wind-down"};
  return node.use([&] { return net::ask(node.site, request, kPatience); })
      .and_then(from_json<std::vector<TaskRef>>);
}

Result<void> tell(net::Channel& keeper, const keeper::Command& command) {
  return keeper.write_all(to_json(command) + "\n");
}

// Without a site to take its files, a portable attempt has no outcome until one refuses them.
Result<keeper::Status> await_stop(net::Channel& keeper, bool need_outcome) {
  std::string line;
  for (char byte = 0;; line.clear()) {
    do {
      SHEAF_TRY(keeper.read_some({&byte, 1}));
      line += byte;
    } while (byte != '\n');
    auto status = from_json<keeper::Status>(line);
    if (!status || !status->tenancy || status->outcome) return status;
    if (status->stopped && !need_outcome) return status;
  }
}

// Takes the agent's place. With `forget`, no site will ever ask for the outcomes.
Result<std::vector<TaskRef>> stop_keepers(const Home& home, Duration patience, bool forget) {
  std::vector<net::Channel> keepers;
  for (const std::string& path : keeper_sockets(home)) {
    auto socket = connect_unix(path);
    if (!socket) continue;
    keepers.emplace_back(*std::move(socket)).patience = patience;
    std::ignore = tell(keepers.back(), keeper::Steer{{.stop = true}});
  }
  std::vector<TaskRef> jobs;
  for (net::Channel& keeper : keepers) {
    const auto tenancy = SHEAF_TRY(await_stop(keeper, forget)).tenancy;
    if (tenancy) jobs.push_back({tenancy->job});
    if (forget) SHEAF_TRY(tell(keeper, keeper::Release{}));
  }
  return jobs;
}

Result<Duration> patience_in(const Home& home) {
  return SHEAF_TRY(recall_options(home)).settings.node.kill_grace + kPatience;
}

bool await(Duration patience, const std::function<bool()>& is_done) {
  const auto deadline = Clock::now() + patience;
  while (!is_done() && Clock::now() < deadline) std::this_thread::sleep_for(kPause);
  return is_done();
}

}  // namespace

std::vector<std::string> keeper_sockets(const Home& home) {
  std::vector<std::string> sockets;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(home.keepers(), ignored)) {
    if (entry.path().extension() == ".sock") sockets.push_back(entry.path());
  }
  return sockets;
}

Result<std::vector<TaskRef>> clear_node(Daemons& daemons, const Home& home, net::Membership node) {
  if (keeper_sockets(home).empty()) return {};
  const Duration patience = SHEAF_TRY(patience_in(home));
  auto cancelled = cancel_at_site(daemons, node);
  if (cancelled && await(patience, [&] { return keeper_sockets(home).empty(); })) return cancelled;

  SHEAF_TRY(daemons.stop(Daemon::agent));
  const bool removed = !cancelled && cancelled.error().code == ErrorCode::forbidden;
  std::vector<TaskRef> stopped = SHEAF_TRY(stop_keepers(home, patience, removed));
  // It is refused again, but clears up after the keepers when it stops.
  if (removed) std::ignore = daemons.bring_up(true);
  return stopped;
}

Result<void> dismiss_keepers(const Home& home) {
  const Duration patience = SHEAF_TRY(patience_in(home));
  SHEAF_TRY(stop_keepers(home, patience, true));
  // Only an agent removes the socket of one that has gone.
  const auto answers = [](const std::string& path) { return connect_unix(path).has_value(); };
  if (await(patience, [&] { return std::ranges::none_of(keeper_sockets(home), answers); }))
    return {};
  return fail(ErrorCode::system, "its keeper has not stopped");
}

}  // namespace sheaf::cli
