// sheaf-swarm TOKEN FOLDER AGENTS CPUS: many agents in one process, to put load on a site.
//
// Each joins with the token, has a certificate and a TLS link of its own, and dials again as a real
// one does. It runs nothing: every attempt succeeds at once. Prints "linked" whenever all are.
#include <fmt/core.h>

#include <csignal>
#include <deque>
#include <functional>
#include <set>

#include "base/json.h"
#include "base/process.h"
#include "base/text.h"
#include "formats/token.h"
#include "model/link.h"
#include "net/dialler.h"
#include "net/link.h"
#include "net/membership.h"

namespace sheaf::swarm {
namespace {

class Drone {
 public:
  // `on_change` is told whether the site has it.
  Drone(net::Loop& loop, net::Endpoint site, int cpus, std::function<void(bool)> on_change)
      : loop_(loop),
        cpus_(cpus),
        on_change_(std::move(on_change)),
        dialler_(loop, std::move(site), std::string(link::kPath), "the site",
                 {std::bind_front(&Drone::linked, this), [](const Error& /*it dials again*/) {}}) {}

 private:
  void linked(net::Channel channel) {
    link_.emplace(loop_, std::move(channel),
                  net::Link::Handlers{std::bind_front(&Drone::hear, this), [this] { unlinked(); }});
    send(link::Hello{.spec = {.cpus = cpus_,
                              .memory_mib = 4 * kKiB * cpus_,
                              .version = SHEAF_VERSION,
                              .access = {.accounts = true, .root_account = true}},
                     .incarnation = "swarm",
                     .attempts = {unstored_.begin(), unstored_.end()}});
    for (const AttemptId attempt : unstored_) report(attempt);
  }

  void unlinked() {
    if (std::exchange(is_welcome_, false)) on_change_(false);
    link_.reset();
    dialler_.lost();
  }

  void hear(std::string_view line) {
    const auto message = from_json<link::ToAgent>(line);
    if (!message) return;
    if (const auto* launch = std::get_if<link::Launch>(&*message)) {
      unstored_.insert(launch->attempt);
      report(launch->attempt);
    } else if (const auto* stored = std::get_if<link::Stored>(&*message)) {
      unstored_.erase(stored->attempt);
    } else if (std::holds_alternative<link::WatchReadings>(*message)) {
      send(link::ReadingsReport{});
    } else if (std::holds_alternative<link::Welcome>(*message)) {
      dialler_.heard();
      if (!std::exchange(is_welcome_, true)) on_change_(true);
    }
  }

  void report(AttemptId attempt) {
    send(link::Ended{attempt, {.exit_code = 0, .end_time = wall_clock()}});
  }

  void send(const link::ToSite& message) {
    if (link_) link_->send(to_json(message));
  }

  net::Loop& loop_;
  int cpus_;
  std::function<void(bool)> on_change_;
  net::Dialler dialler_;
  std::optional<net::Link> link_;
  std::set<AttemptId> unstored_;
  bool is_welcome_ = false;
};

Result<void> run(const std::vector<std::string>& words) {
  const auto count = words.size() == 4 ? parse_integer<int>(words[2]) : std::nullopt;
  const auto cpus = words.size() == 4 ? parse_integer<int>(words[3]) : std::nullopt;
  if (!count || !cpus) return invalid("usage: sheaf-swarm TOKEN FOLDER AGENTS CPUS");
  const Token token = SHEAF_TRY(Token::parse(words[0]));
  SHEAF_TRY(make_folder(words[1], 0700));
  allow_open_files(3 * std::int64_t{*count});
  std::ignore = std::signal(SIGPIPE, SIG_IGN);

  net::Loop loop;
  int linked = 0;
  const auto on_change = [&, all = *count](bool is_linked) {
    linked += is_linked ? 1 : -1;
    if (linked < all) return;
    fmt::print("linked\n");
    std::ignore = std::fflush(stdout);
  };
  std::deque<Drone> drones;
  for (int number = 1; number <= *count; ++number) {
    const std::string name = fmt::format("drone-{}", number);
    const net::Membership node = SHEAF_TRY(net::Membership::join(
        words[1] + "/" + name, {.addresses = token.addresses, .authority = token.authority},
        {.secret = token.secret, .name = name}));
    drones.emplace_back(loop, node.site, *cpus, on_change);
  }
  loop.run();
  return {};
}

}  // namespace
}  // namespace sheaf::swarm

int main(int argc, char** argv) try {
  const auto done = sheaf::swarm::run({argv + 1, argv + argc});
  if (!done) fmt::print(stderr, "sheaf-swarm: {}\n", done.error().message);
  return done ? 0 : 1;
} catch (const std::exception& surprise) {
  std::ignore = std::fprintf(stderr, "sheaf-swarm: %s\n", surprise.what());
  return 1;
}
