#include "agent/agent.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/benchmarks.h"
#include "agent/checks.h"
#include "agent/foreman.h"
#include "agent/gauges.h"
#include "agent/gpus.h"
#include "agent/guest_uids.h"
#include "agent/inquiries.h"
#include "agent/keepers.h"
#include "agent/site_link.h"
#include "agent/survey.h"
#include "agent/topology.h"
#include "agent/trials.h"
#include "agent/warden.h"
#include "base/accounts.h"
#include "base/json.h"
#include "base/log.h"
#include "base/process.h"
#include "base/sha256.h"
#include "base/text.h"
#include "porter/posting.h"

namespace sheaf::agent {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRecheckInterval = 3s;
constexpr Duration kIdleKeeperTime = 50ms;
constexpr Seconds kFirstDialPatience{15};
constexpr int kSpareDescriptors = 256;

// Carries out the Foreman's decisions, and brings it news.
class Agent final : public Outbox {
 public:
  Agent(net::Loop& loop, Home home, const NodeSettings& settings, porter::Posting posting,
        keeper::Setup setup, Machine machine, const PilotBrief* pilot)
      : pilot_(pilot),
        home_(std::move(home)),
        posting_(std::move(posting)),
        setup_(std::move(setup)),
        health_check_(settings.health_check),
        guest_uids_(home_, settings),
        keepers_(
            loop, home_.keepers(),
            {.on_status =
                 [this](const KeeperName& name, const keeper::Status& status) {
                   const bool knew_all = foreman_.has_heard_all();
                   foreman_.from_keeper(name, status, wall_clock());
                   if (!knew_all && warden_) warden_->look_soon();
                   watch_health();
                 },
             .on_gone =
                 [this](const KeeperName& name) { foreman_.keeper_gone(name, wall_clock()); },
             .on_litter =
                 [this](const KeeperName& name) { foreman_.litter_found(name, wall_clock()); }}),
        foreman_(*this, std::move(machine), keepers_.rejoin()),
        site_(loop, posting_.site,
              {.on_linked = [this] { linked(true); },
               .on_message = std::bind_front(&Agent::hear, this),
               .on_unlinked = [this] { linked(false); },
               .on_removed = [this] { foreman_.removed(); }}),
        gauges_(loop, setup_.scratch, [this](const auto& report) { site_.send(report); }),
        inquiries_(loop, std::bind_front(&SiteLink::send, &site_)),
        checks_(loop, settings.checks,
                [this] { tell_site(link::HealthReport{foreman_.health()}); }),
        dismissal_(loop),
        recheck_(loop),
        departure_(loop),
        checker_(loop),
        leave_([&loop] { loop.stop(); }) {
    if (pilot_ != nullptr) departure_.after(std::max(pilot_->patience, kFirstDialPatience), leave_);
  }

  [[nodiscard]] Result<void> serve_owner(net::Loop& loop, const OwnerPolicy& policy) {
    return warden_
        .emplace(loop, home_, policy, foreman_.spec(), setup_.scratch, foreman_,
                 std::bind_front(&SiteLink::send, &site_))
        .start();
  }

  [[nodiscard]] bool has_linked() const { return has_linked_; }

  void dismiss_idle() {
    foreman_.dismiss_idle();
    if (const auto jobs = foreman_.jobs()) guest_uids_.keep_only(*jobs);
  }

  void tell_site(const link::ToSite& message) override {
    if (const auto* report = std::get_if<link::HealthReport>(&message))
      return site_.send(link::HealthReport{checks_.added_to(report->health)});
    const auto* plain = std::get_if<link::Hello>(&message);
    if (plain == nullptr) return site_.send(message);
    link::Hello hello = *plain;
    hello.health = checks_.added_to(hello.health);
    if (warden_) warden_->sign(hello);
    if (pilot_ != nullptr)
      hello.time_left =
          pilot_->time - std::chrono::ceil<Seconds>(std::chrono::steady_clock::now() - began_);
    site_.send(hello);
  }

  void tell_keeper(const KeeperName& name, const keeper::Command& command) override {
    keepers_.tell(name, command);
  }

  Result<std::pair<KeeperName, keeper::Setup>> hire(const link::Launch& launch,
                                                    const Payload& payload) override {
    keeper::Setup setup = SHEAF_TRY(setup_for(launch, payload));
    // Short, because it is part of TMPDIR, where programs make sockets.
    KeeperName name = random_token().substr(0, 12);
    SHEAF_TRY(keepers_.start(name));
    return std::pair(std::move(name), std::move(setup));
  }

  Result<void> revive(const KeeperName& name) override { return keepers_.start(name, setup_); }
  void dismiss(const KeeperName& name) override { keepers_.dismiss(name); }

  void check_health(AttemptId attempt) override {
    checker_.run(std::bind_front(health_fault, folders(), health_check_),
                 [this, attempt](const std::string& fault) {
                   foreman_.health_checked(attempt, fault, wall_clock());
                   watch_health();
                 });
  }

  void check_gpus(AttemptId attempt) override {
    checker_.run(gpus_in_use, [this, attempt](const std::set<std::string>& in_use) {
      foreman_.gpus_checked(attempt, in_use, wall_clock());
      watch_health();
    });
  }

  std::optional<std::string> refusal(const link::Launch& launch) override {
    return warden_ ? warden_->refusal(launch) : std::nullopt;
  }

  void note_gift(const keeper::Tenancy& tenancy, const Usage& usage) override {
    if (warden_) warden_->give(tenancy.user, usage.cpu_time);
  }

  void read_log(const KeeperName& name, const link::AskLog& ask) override {
    inquiries_.read_log(folder_of(name), ask);
  }

  void send_results(const KeeperName& name, const link::AskResults& ask) override {
    inquiries_.send_results(folder_of(name), ask);
  }

 private:
  Result<keeper::Setup> setup_for(const link::Launch& launch, const Payload& payload) {
    const User& user = launch.user;
    keeper::Setup setup = setup_;
    setup.payload = payload;
    if (setup.address.empty()) setup.address = site_.own_address();
    if (!launch.invocation.luggage) {
      if (geteuid() == 0) setup.account = {user.uid, user.gid, groups_of(user.uid, user.gid)};
      return setup;
    }
    porter::Posting posting = posting_;
    posting.user = sha256_hex(fmt::format("{} {}", user.site, user.uid)).substr(0, 32);
    posting.environment = std::exchange(setup.payload.environment, {});
    setup.account = SHEAF_TRY(guest_uids_.admit(launch.job, user));
    setup.porter = sibling_program("sheafd");
    setup.posting = to_json(posting);
    return setup;
  }

  [[nodiscard]] std::string folder_of(const KeeperName& name) const {
    return setup_.scratch + "/" + keeper::title_of(name);
  }

  [[nodiscard]] std::vector<std::string> folders() const {
    return {setup_.scratch, home_.keepers(), posting_.cache};
  }

  void linked(bool is_linked) {
    is_linked ? foreman_.linked() : foreman_.unlinked();
    if (warden_) warden_->set_linked(is_linked);
    has_linked_ = true;
    departure_.cancel();
    // Nothing can come or go without the site, and outcomes are lost with the pilot.
    if (pilot_ != nullptr && !is_linked && !foreman_.has_attempts())
      departure_.after(pilot_->patience, leave_);
  }

  void hear(link::ToAgent message) {
    gauges_.hear(message);
    if (warden_ && std::holds_alternative<link::Launch>(message)) warden_->look_if_stale();
    foreman_.from_site(std::move(message), wall_clock());
    watch_health();
    if (foreman_.has_idle() && !dismissal_.is_set()) {
      dismissal_.after(kIdleKeeperTime, [this] { dismiss_idle(); });
    }
  }

  void watch_health() {
    if (foreman_.health() == Health{} || std::exchange(rechecking_, true)) return;
    recheck_.after(kRecheckInterval, [this] { recheck(); });
  }

  void recheck() {
    const auto look = [health = foreman_.health(), all = folders(), check = health_check_] {
      const std::string fault = health.fault.empty() ? "" : health_fault(all, check);
      return std::pair(fault, health.busy_gpus.empty() ? std::set<std::string>() : gpus_in_use());
    };
    checker_.run(look, [this](const auto& found) {
      rechecking_ = false;
      foreman_.rechecked(found.first, found.second);
      watch_health();
    });
  }

  const PilotBrief* pilot_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  Home home_;
  porter::Posting posting_;
  keeper::Setup setup_;
  std::string health_check_;
  GuestUids guest_uids_;
  Keepers keepers_;
  Foreman foreman_;
  SiteLink site_;
  Gauges gauges_;
  Inquiries inquiries_;
  Checks checks_;
  std::optional<Warden> warden_;  // A pilot's node has no owner but its engine.
  net::Timer dismissal_;
  net::Timer recheck_;
  net::Timer departure_;
  bool rechecking_ = false;
  bool has_linked_ = false;
  net::Worker checker_;
  net::Task leave_;
};

}  // namespace

Result<void> run(net::Loop& loop, const Home& home, const NodeSettings& settings,
                 const net::Task& ready, const PilotBrief* pilot) {
  const std::string scratch = settings.scratch.empty() ? home.scratch() : settings.scratch;
  SHEAF_TRY(make_folder(home.folder(Daemon::agent), 0700));
  SHEAF_TRY(make_folder(home.keepers(), 0700));
  SHEAF_TRY(make_folder(home.cache(), 0711));
  SHEAF_TRY(make_folder(scratch, 0711));
  // It lives among the journals, so it is lost whenever they are.
  const std::string spool_id = SHEAF_TRY(lasting_token(home.keepers() + "/id"));

  const net::Endpoint site = pilot != nullptr ? pilot->site : SHEAF_TRY(site_of(home));

  Containment containment =
      settings.cgroups ? prepare_containment(spool_id.substr(0, 12)) : Containment{};
  containment.is_idle = settings.owner.is_lent;
  const NodeSpec whole = survey(settings, scratch, containment);
  OwnerPolicy owner = settings.owner;
  // Guests that took it all would be evicted for the owner's sake, and come back, for ever.
  if (owner.preset != Preset::dedicated && !owner.memory_mib)
    owner.memory_mib =
        settings.memory_mib.value_or(whole.memory_mib * (owner.preset == Preset::lab ? 3 : 2) / 4);
  Machine machine{.spec = capped(whole, owner), .incarnation = boot_id() + "/" + spool_id};
  machine.confinement = find_confinement(settings, site.is_remote(), home, scratch);
  if (owner.memory_mib) machine.most_memory_mib = machine.spec.memory_mib;
  if (owner.disk_mib) machine.most_tmp_mib = machine.spec.tmp_mib;
  machine.has_health_check = !settings.health_check.empty();
  keeper::Setup setup{.containment = containment,
                      .scratch = scratch,
                      .grace = settings.kill_grace,
                      .address = settings.address,
                      .is_lent = owner.is_lent};
  if (pilot == nullptr) {
    add_scores(machine.spec, home.folder(Daemon::agent) + "/scores");
    machine.cores = cores_to_pin(machine.spec, containment);
    if (!machine.cores.empty())
      setup.topology = save_topology(home.folder(Daemon::agent) + "/topology.xml");
  } else {
    // The site has chosen its account for the one user whose jobs it gets.
    Confinement& own = machine.confinement;
    own.access.accounts = own.access.root_account = true;
    own.access.only_uid.reset();
    own.secrets.insert(own.secrets.end(), pilot->secrets.begin(), pilot->secrets.end());
  }
  const Access access = machine.spec.access = machine.confinement.access;
  // A guest with no root of its own finds its conda environment at the cache's real path.
  if (geteuid() == 0 && access.isolation != Isolation::own_uid) {
    chmod(home.folder(Daemon::agent).c_str(), 0711);
  }
  allow_open_files(machine.spec.cpus + kSpareDescriptors);
  const std::int64_t cache_mib = machine.spec.cache_mib.value_or(settings.cache_mib);
  log::info("offering {} CPUs, contained by {}", machine.spec.cpus, machine.spec.containment);

  Agent agent(loop, home, settings,
              {.site = site,
               .cache = home.cache(),
               .cache_mib = cache_mib,
               .software = settings.software,
               .may_use_web = access.network != Network::none},
              std::move(setup), std::move(machine), pilot);
  if (pilot == nullptr) SHEAF_TRY(agent.serve_owner(loop, owner));
  ready();
  loop.run();
  agent.dismiss_idle();
  release_containment(containment);
  if (pilot == nullptr || agent.has_linked()) return {};
  return fail(ErrorCode::unreachable,
              "it cannot reach the site at " + join(site.addresses, " or "));
}

}  // namespace sheaf::agent
