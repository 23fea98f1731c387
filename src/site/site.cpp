#include "site/site.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/process.h"
#include "core/pilots.h"
#include "net/tcp.h"
#include "net/tls.h"
#include "site/audit.h"
#include "site/commands.h"
#include "site/consoles.h"
#include "site/deliveries.h"
#include "site/departure.h"
#include "site/downloads.h"
#include "site/drafts.h"
#include "site/engines.h"
#include "site/enroller.h"
#include "site/envoy.h"
#include "site/inheritance.h"
#include "site/job_rights.h"
#include "site/nodes.h"
#include "site/observatory.h"
#include "site/peerage.h"
#include "site/plans.h"
#include "site/policies.h"
#include "site/portal.h"
#include "site/reservations.h"
#include "site/retention.h"
#include "site/returns.h"
#include "site/router.h"
#include "site/sign_ins.h"
#include "site/tes_routes.h"
#include "site/users.h"
#include "site/waiters.h"
#include "site/waking.h"

namespace sheaf::site {
namespace {

constexpr std::int64_t kMostConnections = 65536;

struct Parts {
  store::Store store;
  store::Archive loop_archive;
  store::Archive reader_archive;
  store::Registry registry;
  std::string agent_key;
  std::optional<Doorway> doorway;
};

// Joins the site's parts together.
class Site {
 public:
  Site(net::Loop& loop, const Home& home, SiteSettings settings, Policy policy, Parts parts)
      : settings_(std::move(settings)),
        doorway_(std::move(parts.doorway)),
        archive_(std::move(parts.loop_archive)),
        driver_(loop, std::move(parts.store), settings_.node_timeout, std::move(policy),
                {.prepare = std::bind_front(&Site::prepare, this),
                 .changed =
                     [this](JobId job) {
                       waiters_.job_changed(job);
                       consoles_.job_changed(job);
                     },
                 .noticed = std::bind_front(&Observatory::noticed, &observatory_),
                 .stored = std::bind_front(&Observatory::stored, &observatory_),
                 .reset = [this] { reset(); }}),
        gate_(std::move(parts.registry), settings_, driver_.site_id(), parts.agent_key),
        storage_(loop, home, settings_),
        deputies_(loop, settings_.sudo),
        staging_(loop, driver_, archive_, storage_, settings_.name),
        deliveries_(driver_, archive_, storage_.depot(), staging_, deputies_, settings_.name),
        engines_({loop, driver_, archive_, deputies_, storage_, staging_,
                  std::bind_front(&Site::engine_job_ended, this),
                  std::bind_front(&Consoles::hear, &consoles_)},
                 settings_.engines, engine_facts(home), std::move(parts.agent_key)),
        peer_links_(loop, driver_, home,
                    {.on_link = [this] { std::ignore = peerage_.tell_core(); },
                     .on_message = std::bind_front(&Envoy::hear, &envoy_)}),
        agents_(loop, driver_, engines_, peer_links_, archive_, settings_.name,
                std::bind_front(&Deliveries::take, &deliveries_),
                std::bind_front(&Consoles::hear, &consoles_)),
        consoles_(loop, driver_, agents_, peer_links_, settings_.client_grace, handler()),
        returns_({driver_, archive_, agents_, storage_, staging_, deputies_}, home.database(),
                 settings_.name),
        seals_(loop, driver_, storage_.depot(), home, settings_.name),
        ferry_({loop, driver_, archive_, storage_, staging_, peer_links_, seals_}),
        envoy_({driver_, archive_, gate_, storage_, peer_links_, ferry_, agents_, deliveries_,
                returns_, consoles_}),
        peerage_(loop, driver_, gate_, peer_links_, seals_, settings_),
        retention_(loop, driver_, archive_, settings_),
        plans_(driver_),
        reservations_(driver_, archive_, engines_),
        queries_(loop, driver_, agents_, std::move(parts.reader_archive), settings_.name),
        waiters_(loop, driver_, queries_),
        commands_(loop, driver_, archive_, storage_, seals_, settings_),
        tes_(commands_, queries_, storage_, archive_, gate_, settings_),
        nodes_(driver_, agents_, gate_),
        policies_(driver_, home),
        enroller_(gate_, doorway_, driver_, settings_.certificate_life),
        observatory_({loop, driver_, archive_, gate_, peerage_, ferry_, settings_}, home),
        sign_ins_(loop, gate_, doorway_, settings_),
        drafts_(loop, storage_, home, settings_),
        downloads_(gate_, returns_, storage_, home.database()),
        portal_(loop, gate_, settings_.portal, handler(),
                std::bind_front(&Observatory::metrics, &observatory_)),
        router_(gate_, routes(), std::bind_front(&Commands::resolve, &commands_),
                [this](AuditEntry entry) { driver_.record(std::move(entry)); }) {
    staging_.send_home = [this](JobId job, const Digest& tree, const net::Task& then) {
      ferry_.send_snapshot(job, tree,
                           [then](const Result<void>& /*the next may get through*/) { then(); });
    };
    gate_.job_behind = [this](AttemptId attempt) {
      return caller_of_attempt(driver_.state(), attempt);
    };
    gate_.pilot_behind = std::bind_front(&Engines::pilot_behind, &engines_);
  }

  [[nodiscard]] Result<void> load(bool stopping) {
    SHEAF_TRY(portal_.start());
    SHEAF_TRY(observatory_.load());
    SHEAF_TRY(driver_.load(stopping));
    SHEAF_TRY(audit_configuration(driver_, archive_, settings_, gate_.owner().name));
    SHEAF_TRY(peerage_.start());
    for (const auto& [id, job] : driver_.state().jobs.open()) consoles_.job_changed(id);
    return engines_.start();
  }

  void close() { observatory_.close(); }
  [[nodiscard]] bool serves_everybody() const { return gate_.serves_everybody(); }

  [[nodiscard]] Driver& driver() { return driver_; }

  [[nodiscard]] net::HttpServer::Handler handler() {
    return std::bind_front(&Router::serve, &router_);
  }
  [[nodiscard]] bool knows(const net::Credential& credential) const {
    return gate_.member_behind(credential).has_value();
  }

 private:
  [[nodiscard]] net::Task prepare(core::Message message) {
    if (net::Task task = envoy_.prepare(message)) return task;
    if (net::Task task = plans_.prepare(message)) return task;
    if (net::Task task = reservations_.prepare(message)) return task;
    if (const auto* heir = std::get_if<core::Inherit>(&message.body))
      return [this, job = heir->job] {
        agents_.forget_briefing();
        inherit(driver_, archive_, storage_, job);
      };
    if (const auto* order = std::get_if<core::Wake>(&message.body))
      return [this, order = *order] { wake(storage_.crew(), order); };
    return agents_.prepare(std::move(message));
  }

  void reset() {
    agents_.drop_all();
    peer_links_.drop_all();
    plans_.give_up();
    reservations_.give_up();
    peerage_.start_again();
    engines_.start_again();
  }

  [[nodiscard]] SiteFacts engine_facts(const Home& home) const {
    SiteFacts facts{settings_.name, {.uid = geteuid()}, settings_.sudo, home.root};
    if (settings_.engines.empty()) return facts;
    facts.owner = Directory::user_of(geteuid());
    if (doorway_)
      facts.doorway = {.addresses = doorway_->addresses(),
                       .authority = doorway_->authority.fingerprint()};
    return facts;
  }

  void engine_job_ended(core::AttemptEnded report) {
    // Its node's id is free for the next pilot.
    if (const sched::Host* pilot = core::pilot_with(driver_.state(), report.ended.attempt))
      agents_.drop(pilot->id);
    deliveries_.take(std::move(report));
  }

  std::vector<Route> routes() {
    std::vector<Route> all{
        {"GET", "/v1/site", {Role::user}, std::bind_front(&Site::describe, this)},
        {"GET", std::string(link::kPath), {Role::node}, std::bind_front(&Site::admit_agent, this)}};
    for (const auto& more :
         {commands_.routes(), queries_.routes(), nodes_.routes(), policies_.routes(),
          storage_.routes(), staging_.routes(), returns_.routes(),
          invitation_routes(gate_, doorway_), enroller_.routes(), peerage_.routes(),
          reservations_.routes(), user_routes(gate_), observatory_.routes(), sign_ins_.routes(),
          drafts_.routes(), downloads_.routes(), tes_.routes()}) {
      all.insert(all.end(), more.begin(), more.end());
    }
    all.insert(all.end(), {waiters_.route(), departure_route(driver_), ferry_.route(),
                           plans_.route(), seals_.route(), consoles_.route(), portal_.route()});
    open_to_jobs(all, driver_, archive_);
    return all;
  }

  Result<void> describe(const Call& call) {
    call.answer<SiteView>(
        SiteView{.name = settings_.name,
                 .id = driver_.site_id(),
                 .version = SHEAF_VERSION,
                 .owner = gate_.owner().name,
                 .address = doorway_ ? std::optional(doorway_->addresses().front()) : std::nullopt,
                 .shared = serves_everybody(),
                 .writable = driver_.writable(),
                 .lsf_memory_unit_bytes = settings_.lsf_memory_unit_bytes,
                 .notices = driver_.notices()});
    return {};
  }

  Result<void> admit_agent(const Call& call) {
    SHEAF_TRY(call.check_upgrade());
    const NodeId node = call.node.value_or(kLocalNode);
    if (node != kLocalNode) call.exchange->patience = settings_.node_silence;
    call.exchange->upgrade([this, node, key = call.exchange->request.bearer](net::Channel channel) {
      const sched::Host* host = driver_.state().find(node);
      const bool is_pilot =
          node != kLocalNode && !key.empty() && !gate_.registry().members().contains(raw(node));
      // It may have ended since it asked.
      if (is_pilot && engines_.pilot_behind(key) != node) return;
      agents_.admit(node, is_pilot ? host->enrolment : gate_.enrolment_of(node),
                    std::move(channel));
    });
    return {};
  }

  SiteSettings settings_;
  std::optional<Doorway> doorway_;
  store::Archive archive_;
  Driver driver_;
  Gate gate_;
  Storage storage_;
  Deputies deputies_;
  Staging staging_;
  Deliveries deliveries_;
  Engines engines_;
  PeerLinks peer_links_;
  Agents agents_;
  Consoles consoles_;
  Returns returns_;
  Seals seals_;
  Ferry ferry_;
  Envoy envoy_;
  Peerage peerage_;
  Retention retention_;
  Plans plans_;
  Reservations reservations_;
  Queries queries_;
  Waiters waiters_;
  Commands commands_;
  TesRoutes tes_;
  Nodes nodes_;
  Policies policies_;
  Enroller enroller_;
  Observatory observatory_;
  SignIns sign_ins_;
  Drafts drafts_;
  Downloads downloads_;
  Portal portal_;
  Router router_;
};

Result<Parts> open_parts(const Home& home) {
  SHEAF_TRY(make_folder(home.folder(Daemon::site), 0700));
  store::Store store = SHEAF_TRY(store::Store::open(home.database()));
  store::Archive for_loop = SHEAF_TRY(store::Archive::open(home.database()));
  store::Archive for_reader = SHEAF_TRY(store::Archive::open(home.database()));
  std::string key = SHEAF_TRY(lasting_token(home.agent_key()));
  store::Registry registry = SHEAF_TRY(store::Registry::open(home.registry()));
  return Parts{std::move(store), std::move(for_loop), std::move(for_reader), std::move(registry),
               std::move(key)};
}

}  // namespace

Result<void> run(net::Loop& loop, const Home& home, SiteSettings settings, Policy policy,
                 bool stopping, const net::Task& ready) {
  if (settings.name.empty()) settings.name = host_name();
  allow_open_files(kMostConnections);
  Parts parts = SHEAF_TRY(open_parts(home));
  Fd tcp_listener;
  std::shared_ptr<const net::TlsContext> tls;
  if (!settings.listen.empty()) {
    tcp_listener = SHEAF_TRY(net::Address::parse(settings.listen).and_then(net::listen_tcp));
    auto authority = SHEAF_TRY(net::Authority::open(home.authority(), settings.name, wall_clock()));
    tls = std::make_shared<net::TlsContext>(SHEAF_TRY(net::TlsContext::for_site(authority.pem())));
    parts.doorway = {std::move(authority),
                     settings.address.empty() ? settings.listen : settings.address};
    log::info("listening on {}", settings.listen);
  }
  Site site(loop, home, std::move(settings), std::move(policy), std::move(parts));
  SHEAF_TRY(site.load(stopping));

  Fd listener = SHEAF_TRY(listen_unix(home.socket(), site.serves_everybody() ? 0666 : 0600));
  if (site.serves_everybody() && geteuid() != 0) chmod(home.root.c_str(), 0711);
  const net::HttpServer server(loop, std::move(listener), site.handler());
  std::optional<net::HttpServer> tcp_server;
  if (tls) {
    tcp_server.emplace(loop, std::move(tcp_listener), site.handler(),
                       net::HttpServer::Security{tls, std::bind_front(&Site::knows, &site)});
  }
  log::info("serving {} jobs that have not ended", site.driver().state().jobs.size());
  ready();
  loop.run();
  site.close();
  unlink(home.socket().c_str());
  if (const auto& fatal = site.driver().fatal()) return fail(*fatal);
  return {};
}

}  // namespace sheaf::site
