// Three sites and sometimes a gateway, with users and faults for a few minutes, and then calm.
#include <algorithm>

#include "faults/world/site.h"

namespace sheaf::faults {
namespace {

constexpr Duration kStorm = 3min;
constexpr Duration kLongestFault =
    100s;  // Beyond the time-out after which a node's jobs run again.
constexpr Duration kLongestCalm = 6h;
constexpr int kDeeds = 16;
constexpr int kFaults = 14;

class World {
 public:
  explicit World(const Plot& plot) : agenda_(plot.seed), judge_(agenda_, plot) {
    // With a gateway in the ring, a job could come round to where it began.
    const bool has_gateway = agenda_.one_in(2);
    for (const char* name : {"a", "b", "c", "g"}) {
      if (*name == 'g' && !has_gateway) break;
      Site& site = *sites_.emplace_back(std::make_unique<Site>(
          agenda_, judge_, plot.bug, name, Policy{.user_limits = {.cpus = kUserCpus}}));
      for (int count = *name == 'g' ? 0 : 1 + agenda_.below(2); count > 0; --count) {
        nodes_.push_back(
            std::make_unique<Node>(agenda_, judge_, plot.bug, name + std::to_string(count)));
        routes_.push_back(site.attach(*nodes_.back()));
      }
    }
    using Pairs = std::vector<std::pair<int, int>>;
    for (const auto& [one, other] :
         has_gateway ? Pairs{{0, 1}, {0, 3}, {1, 3}, {2, 3}} : Pairs{{0, 1}, {1, 2}, {2, 0}})
      routes_.push_back(sites_[one]->dial(*sites_[other]));
    for (const auto& site : sites_) site->start();
  }

  Verdict play() {
    const Instant began = agenda_.now();
    for (int deed = 0; deed < kDeeds; ++deed)
      agenda_.after(1s + agenda_.up_to(kStorm / 2), [this] { act(); });
    for (int fault = 0; fault < kFaults; ++fault)
      agenda_.after(agenda_.up_to(kStorm), [this] { strike(); });
    run_until(began + kStorm);
    agenda_.is_stormy = false;
    run_until(agenda_.now() + kLongestFault + 1min);
    if (judge_.plot().has_liars) return judge_.verdict();
    std::map<std::string, const Disk*> disks;
    for (const auto& site : sites_) disks[site->name()] = &site->disk();
    judge_.check_slots(disks, began + 1h);
    for (const auto& site : sites_) let_go(*site);
    while (!is_quiet() && agenda_.now() < began + kLongestCalm && judge_.verdict().breach.empty())
      run_until(agenda_.now() + 1min);
    for (const auto& site : sites_)
      judge_.check_end(site->name(), site->state(), site->disk(), site->clock());
    if (!is_quiet()) judge_.breach("something stays held for ever");
    return judge_.verdict();
  }

 private:
  void run_until(Instant time) {
    while (judge_.verdict().breach.empty() && agenda_.step(time)) continue;
  }

  [[nodiscard]] bool is_quiet() const {
    return std::ranges::all_of(sites_, &Site::is_quiet) &&
           std::ranges::all_of(nodes_, &Node::is_idle);
  }

  template <class Thing>
  Thing& any(const std::vector<std::unique_ptr<Thing>>& things) {
    return *things[agenda_.below(things.size())];
  }

  std::string any_site_name() { return sites_[agenda_.below(3)]->name(); }

  Actor any_user() {
    return agenda_.one_in(3) ? Actor{{"here", "bob", 1001, 1001}}
                             : Actor{{"here", "ann", 1000, 1000}};
  }

  // Half of what users do is at one site, so that jobs wait and move.
  void act() {
    Site& site = agenda_.one_in(2) ? *sites_.front() : any(sites_);
    const int dice = agenda_.below(10);
    dice < 6 ? submit(site) : dice < 9 ? control(site) : reserve(site);
    // A fault is likeliest to find something wrong just after a change.
    if (agenda_.one_in(4)) any(sites_).crash_after(1 + agenda_.below(30), downtime());
    if (agenda_.one_in(4)) agenda_.after(agenda_.up_to(300ms), [this] { strike(); });
  }

  TaskRef recent_job(const Site& site) {
    const std::uint64_t last = raw(site.disk().counters.job);
    const auto& jobs = site.disk().jobs;
    const auto found =
        jobs.upper_bound(JobId{last - agenda_.below(std::min<std::uint64_t>(last, 8) + 1)});
    return {found == jobs.begin() ? JobId{1} : std::prev(found)->first};
  }

  void submit(Site& site) {
    Terms terms{.name = "job",
                .request = {.cpus_per_rank = 1 << agenda_.below(3)},
                .requeue = !agenda_.one_in(3)};
    if (terms.requeue) terms.retries = agenda_.below(2);
    Request& request = terms.request;
    request.portable = !agenda_.one_in(5) || site.name() == "g";
    if (!agenda_.one_in(4)) request.time = 1min * (1 + agenda_.below(3));
    if (agenda_.one_in(2)) terms.array = IndexSet(1, 2 + agenda_.below(4));
    if (terms.array && agenda_.one_in(4)) terms.throttle = 2;
    if (request.portable && agenda_.one_in(5)) request.sites.only = {any_site_name()};
    const TaskRef earlier = recent_job(site);
    if (agenda_.one_in(6))
      terms.dependencies = {
          {agenda_.one_in(2) ? DependencyKind::afterok : DependencyKind::afterany, earlier}};
    if (agenda_.one_in(8))
      terms.reservation = std::to_string(raw(site.disk().counters.reservation));
    site.submit(any_user(), std::move(terms));
  }

  void control(Site& site) {
    constexpr std::array kActions{Action::cancel,  Action::hold,   Action::release,
                                  Action::suspend, Action::resume, Action::update};
    core::Control order{kAdministrator, kActions.at(agenda_.below(kActions.size())),
                        recent_job(site)};
    if (order.action == Action::update)
      order.options.amendment.preferred_sites = {{any_site_name()}};
    site.control(std::move(order));
  }

  // Either within the storm, or long after it.
  void reserve(Site& site) {
    ReservationRequest request{.accept = true};
    request.begin = site.clock() + (agenda_.one_in(2) ? agenda_.up_to(1min) : 2h);
    for (int parts = 1 + agenda_.below(2); parts > 0; --parts) {
      Terms terms{.name = "part",
                  .request = {.cpus_per_rank = 1 << agenda_.below(3), .time = 3min}};
      if (agenda_.one_in(2)) terms.request.sites.only = {any_site_name()};
      request.parts.push_back({std::move(terms)});
    }
    site.reserve(any_user(), std::move(request));
  }

  Duration downtime() { return agenda_.up_to(agenda_.one_in(3) ? kLongestFault : 2s); }
  Duration skew() { return agenda_.up_to(4min) - 2min; }

  void strike() {
    const std::array<std::pair<const char*, Task>, 10> faults{{
        {"site crash", [this, &site = any(sites_)] { site.crash(downtime()); }},
        {"full disk", [this, &site = any(sites_)] { site.fill_disk(agenda_.up_to(10s)); }},
        {"site's clock", [this, &site = any(sites_)] { site.set_clock(skew()); }},
        {"agent crash", [this, &node = any(nodes_)] { node.kill_agent(downtime()); }},
        {"reboot", [this, &node = any(nodes_)] { node.reboot(downtime()); }},
        {"keeper crash", [&node = any(nodes_)] { node.kill_a_keeper(); }},
        {"eviction", [&node = any(nodes_)] { node.evict(); }},
        {"node's clock", [this, &node = any(nodes_)] { node.set_clock(skew()); }},
        {"broken link", [&route = any(routes_)] { route.snap(); }},
        {"partition", [this, &route = any(routes_)] { route.partition(downtime()); }},
    }};
    const auto& [name, fault] = faults.at(agenda_.below(faults.size()));
    judge_.note("fault", name);
    judge_.count(name);
    fault();
  }

  // Undoes what would keep a job waiting for ever by somebody's own wish.
  static void let_go(Site& site) {
    for (const StoredJob& job : site.disk().snapshot().jobs) {
      for (const Action action : {Action::release, Action::resume})
        site.control({kAdministrator, action, {job.record.id}});
    }
    site.cancel_reservations();
  }

  static inline const Actor kAdministrator{{"here", "root", 0, 0}, true};

  Agenda agenda_;
  Judge judge_;
  std::vector<std::unique_ptr<Site>> sites_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::unique_ptr<Route>> routes_;
};

}  // namespace

Verdict play(const Plot& plot) try {
  return World(plot).play();
} catch (const std::exception& error) {
  return {.breach = std::string("an exception: ") + error.what()};
}

}  // namespace sheaf::faults
