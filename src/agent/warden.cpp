#include "agent/warden.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "agent/gauges.h"
#include "base/accounts.h"
#include "base/enum.h"
#include "base/json.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"

namespace sheaf::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kFresh = 200ms;
constexpr Duration kVitalsInterval = 1s;
// A student who forgets to switch back must not take a lab's machine out for good.
constexpr Duration kStrangersWord = 12h;
// So that a `sheaf down` that was interrupted does not close the node for good.
constexpr Duration kDownPatience = 10s;
constexpr std::string_view kPath = "/v1/owner";
constexpr const char* kSeatFile = "/run/systemd/seats/seat0";
constexpr const char* kAskSeat = "loginctl show-seat seat0 -p IdleHint -p IdleSinceHintMonotonic";

Duration uptime() {
  return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

}  // namespace

Warden::Warden(net::Loop& loop, const Home& home, OwnerPolicy policy, const NodeSpec& spec,
               std::string scratch, Foreman& foreman,
               std::function<void(const link::ToSite&)> tell_site)
    : loop_(loop),
      socket_(home.agent_socket()),
      scratch_(std::move(scratch)),
      policy_(std::move(policy)),
      foreman_(foreman),
      tell_site_(std::move(tell_site)),
      guardian_(policy_, spec, is_watchful(policy_) ? hardware_address() : ""),
      logbook_(loop, home.folder(Daemon::agent) + "/owner.json"),
      keyboard_(policy_.terminals, policy_.input),
      probes_(loop, [this] { look(); }),
      next_look_(loop),
      going_down_(loop) {}

Warden::~Warden() {
  if (server_) unlink(socket_.c_str());
}

Result<void> Warden::start() {
  server_.emplace(loop_, SHEAF_TRY(listen_unix(socket_, 0666)),
                  std::bind_front(&Warden::serve, this));
  look();
  return {};
}

void Warden::look_soon() {
  next_look_.after({}, [this] { look(); });
}

void Warden::look_if_stale() {
  if (is_watchful(policy_) && uptime() - looked_at_ > kFresh) look();
}

void Warden::look() {
  Scene scene{.now = wall_clock(), .uptime = looked_at_ = uptime(), .guests = foreman_.guests()};
  scene.presence = logbook_.presence(scene.now);
  scene.is_going_down = going_down_.is_set();
  if (is_watchful(policy_)) read_senses(scene);
  guardian_.look(scene);
  // The site must hear that the node is closed before it hears of room there.
  publish();
  for (const Guest& guest : scene.guests)
    foreman_.yield(guest.tenancy.attempt, guardian_.yield_of(guest.tenancy.attempt));
  if (scene.uptime - felt_at_ >= kVitalsInterval) {
    felt_at_ = scene.uptime;
    foreman_.ask_vitals();
  }
  if (guardian_.take_sleep()) put_to_sleep();
  const std::optional<Duration> wait = guardian_.next_look();
  wait ? next_look_.after(*wait, [this] { look(); }) : next_look_.cancel();
}

void Warden::read_senses(Scene& scene) {
  scene.readings = readings_of(scratch_);
  sensors_.read(scene.senses, scene.uptime);
  for (const Probe& probe : policy_.probes)
    scene.senses[probe.name] = probes_.read(probe, scene.uptime).map(value_in);
  if (scene.senses.contains(kKeyboardIdle)) return;  // A probe knows better.

  std::set<std::string> ours;
  for (const Guest& guest : scene.guests) ours.insert(guest.terminal);
  Result<Duration> idle = keyboard_.devices_idle(scene.uptime);
  const bool is_unsure = !idle || (keyboard_.lacks_devices() && access(kSeatFile, F_OK) == 0);
  if (is_unsure) {
    const Probe seat{"the seat", kAskSeat, scene.guests.empty() ? 30s : 1s};
    const auto shown = probes_.read(seat, scene.uptime).and_then([&](const std::string& it) {
      return seat_idle(it, scene.uptime);
    });
    if (shown || idle) idle = shown;
  }
  scene.senses[kKeyboardIdle] = idle.map([&](Duration it) {
    return classad::Value::integer(std::min(it, keyboard_.terminals_idle(ours, scene.now)) / 1s);
  });
}

void Warden::publish() {
  if (std::exchange(told_, guardian_.offering()) != guardian_.offering()) tell_site_(told_);
}

void Warden::sign(link::Hello& hello) const {
  hello.lending = told_.lending;
  hello.spec.requirements = told_.requirements;
  hello.spec.rank = told_.rank;
}

std::optional<std::string> Warden::refusal(const link::Launch& launch) {
  std::optional<std::string> why = guardian_.refusal(launch.ad);
  publish();
  if (why || is_watchful(policy_) || launch.min_cpu_share) look_soon();
  return why;
}

void Warden::put_to_sleep() {
  log::info("putting the machine to sleep");
  if (!sleeper_) sleeper_.emplace(loop_);
  sleeper_->run([command = policy_.sleep] { return output_of_shell(command, 60s); },
                [this](const Result<std::string>& run) {
                  if (run) return;
                  log::warn("cannot sleep: {}", run.error().message);
                  guardian_.stay_awake();
                  look();
                });
}

void Warden::serve(const std::shared_ptr<net::Exchange>& exchange) {
  const net::Request& request = exchange->request;
  const bool only_asks = request.method == "GET" && request.path == kPath;
  const Result<void> done = only_asks || !exchange->account
                                ? Result<void>()
                                : work_switch(request, exchange->account->uid);
  look();
  exchange->respond(done ? net::Response{.body = as_utf8(to_json(view()))}
                         : net::refusal(done.error()));
}

Result<void> Warden::work_switch(const net::Request& request, uid_t caller) {
  const std::string_view word = split(request.path, '/').back();
  const auto presence = word == "auto" ? std::optional(Presence::automatic) : named<Presence>(word);
  const bool is_post =
      request.method == "POST" && request.path == fmt::format("{}/{}", kPath, word);
  const bool runs_agent = caller == 0 || caller == geteuid();
  if (is_post && word == "down" && runs_agent) {
    going_down_.after(kDownPatience, [this] { look_soon(); });
    return {};
  }
  if (!is_post || !presence) return fail(ErrorCode::not_found, "an agent has no such route");

  const Instant now = wall_clock();
  const std::string name = login_of(caller).name;
  const bool is_owner = runs_agent || std::ranges::count(policy_.accounts, name) > 0;
  // Whoever sits at a lent machine may have it, and give it back, but not give more than its owner
  // has.
  const Presence before = logbook_.presence(now);
  const bool takes = *presence == Presence::here && policy_.is_lent;
  const bool gives_back =
      *presence == Presence::automatic && (logbook_.is_provisional() || before == *presence);
  if (!is_owner && !takes && !gives_back) {
    return fail(ErrorCode::forbidden, fmt::format("only this machine's owner can say {}", word),
                fmt::format("root can, or `accounts = [\"{}\"]` under [owner] lets you", name));
  }
  if (!is_owner && takes && before == Presence::here && !logbook_.is_provisional()) return {};
  log::info("{} says {}", name, word);

  return logbook_.set_presence(
      *presence, is_owner || !takes ? std::nullopt : std::optional(now + kStrangersWord));
}

OwnerView Warden::view() const {
  OwnerView view = guardian_.view();
  view.linked = is_linked_;
  view.given = logbook_.given();
  std::ranges::sort(view.given, std::greater{}, &Gift::cpu_hours);
  for (const Gift& gift : view.given) view.cpu_hours += gift.cpu_hours;
  return view;
}

}  // namespace sheaf::agent
