#include "faults/world/node.h"

#include <algorithm>

#include "base/overloaded.h"

namespace sheaf::faults {

using agent::KeeperName;

Node::Node(Agenda& agenda, Judge& judge, Bug bug, std::string name)
    : agenda_(agenda), judge_(judge), bug_(bug), name_(std::move(name)) {
  start_agent();
}

void Node::start_agent() {
  const Access access{.accounts = true, .isolation = Isolation::own_uid};
  const NodeSpec spec{.name = name_,
                      .cpus = bug_ == Bug::overstates_cpus ? kCpus + 1 : kCpus,
                      .memory_mib = 1000,
                      .access = access};
  std::vector<KeeperName> survivors;
  survivors.reserve(keepers_.size());
  for (const auto& [name, keeper] : keepers_) survivors.push_back(name);
  foreman_.emplace(
      *this,
      agent::Machine{.spec = spec, .incarnation = std::to_string(boots_), .confinement = {access}},
      survivors);
  for (const KeeperName& name : survivors) report(name);
}

void Node::linked(bool is_linked) {
  if (foreman_) is_linked ? foreman_->linked() : foreman_->unlinked();
}

void Node::hear(link::ToAgent message) {
  if (!foreman_) return;
  foreman_->from_site(std::move(message), clock());
  if (foreman_->has_idle()) agenda_.after(50ms, life_.bind([this] { foreman_->dismiss_idle(); }));
}

void Node::kill_agent(Duration downtime) {
  judge_.note(name_, "agent killed");
  life_.renew();
  foreman_.reset();
  hang_up();
  // One that holds nothing leaves with its connection.
  std::erase_if(keepers_, [](const auto& it) { return !it.second.status.tenancy; });
  agenda_.after(downtime, life_.bind([this] { start_agent(); }));
}

void Node::reboot(Duration downtime) {
  judge_.note(name_, "rebooted");
  if (bug_ != Bug::hides_reboots) ++boots_;
  for (auto& [name, keeper] : keepers_) keeper.is_dead = true;
  // A journal may not have reached the disk.
  std::erase_if(keepers_, [this](const auto& /*keeper*/) { return agenda_.one_in(2); });
  kill_agent(downtime);
}

std::optional<KeeperName> Node::any_busy_keeper() {
  std::vector<KeeperName> busy;
  for (const auto& [name, keeper] : keepers_) {
    if (keeper.is_busy()) busy.push_back(name);
  }
  return busy.empty() ? std::nullopt : std::optional(busy[agenda_.below(busy.size())]);
}

void Node::kill_a_keeper() {
  const std::optional<KeeperName> name = any_busy_keeper();
  if (!name) return;
  judge_.note(name_, "keeper killed");
  keepers_.at(*name).is_dead = true;
  report(*name);
}

void Node::evict() {
  if (const std::optional<KeeperName> name = any_busy_keeper()) end(*name, Reason::evicted);
}

// A command that has been written is acted on, even if its agent then dies.
void Node::tell_keeper(const KeeperName& name, const keeper::Command& command) {
  Keeper& keeper = keepers_.at(name);
  if (keeper.is_dead) return;
  std::visit(Overloaded{[&](const keeper::Start& order) { start(name, order); },
                        [&](const keeper::Steer& order) { steer(name, order.orders); },
                        [&](const keeper::Release& /*order*/) {
                          if (keeper.status.outcome) keeper = {};
                        },
                        [](const auto& /*other*/) {}},
             command);
}

Result<std::pair<KeeperName, keeper::Setup>> Node::hire(const link::Launch& /*launch*/,
                                                        const Payload& /*payload*/) {
  const KeeperName name = std::to_string(++serial_);
  keepers_[name];
  return std::pair(name, keeper::Setup{});
}

Result<void> Node::revive(const KeeperName& name) {
  Keeper& keeper = keepers_.at(name);
  keeper.is_dead = false;
  if (keeper.is_busy()) keeper.status.outcome = {Reason::lost, "its keeper died", {}, clock()};
  report(name);
  return {};
}

void Node::start(const KeeperName& name, const keeper::Start& order) {
  Keeper& keeper = keepers_.at(name);
  if (keeper.status.tenancy) return judge_.breach("a keeper was given a second attempt");
  judge_.note(name_, "takes " + order.tenancy.label, raw(order.tenancy.attempt));
  keeper = {.status = {.tenancy = order.tenancy},
            .orders = order.orders,
            .is_staging = order.sandbox.has_value()};
  if (order.orders.stop) return end(name, Reason::cancelled);
  keeper.is_staging ? later(name, agenda_.lag(300ms), [this, name] { begin(name); }) : begin(name);
}

void Node::begin(const KeeperName& name) {
  Keeper& keeper = keepers_.at(name);
  keeper.status.began = std::exchange(keeper.is_staging, false);
  // A rehearsal has no label, and runs nothing.
  const std::string task = keeper.status.tenancy.value_or(keeper::Tenancy{}).label;
  if (task.empty()) return end(name, std::nullopt);
  keeper.run = judge_.began(task);
  keeper.length = agenda_.up_to(agenda_.one_in(3) ? 100s : 5s);
  report(name);
  steer(name, keeper.orders);
}

void Node::steer(const KeeperName& name, const Orders& orders) {
  Keeper& keeper = keepers_.at(name);
  if (!keeper.is_busy() || keeper.orders.stop) return;
  keeper.orders = orders;
  if (orders.stop) {
    // It may finish by itself within its grace.
    const bool finishes = keeper.running_since && agenda_.one_in(5);
    return later(name, agenda_.lag(100ms), [this, name, finishes] {
      end(name, finishes ? std::nullopt : std::optional(Reason::cancelled));
    });
  }
  if (keeper.is_staging) return;
  stop_clock(keeper);
  if (orders.suspend) return;
  keeper.running_since = agenda_.now();
  int cpus = 0;
  for (const auto& [other, it] : keepers_) {
    if (it.is_busy() && it.running_since && !it.orders.stop)
      cpus += it.status.tenancy.value_or(keeper::Tenancy{}).cpus;
  }
  if (cpus > kCpus) judge_.breach(name_ + " runs more than it has CPUs for");
  const Duration until = std::min<Duration>(keeper.length, orders.time_limit.value_or(24h));
  const std::optional<Reason> reason = until < keeper.length ? std::optional(Reason::time_limit)
                                       : agenda_.one_in(12)  ? std::optional(Reason::exit_code)
                                                             : std::nullopt;
  later(name, std::max(until - keeper.status.usage.run_time, 0ms),
        [this, name, reason] { end(name, reason); });
}

void Node::stop_clock(Keeper& keeper) {
  keeper.alarm = 0;
  keeper.status.usage.run_time +=
      agenda_.now() - std::exchange(keeper.running_since, std::nullopt).value_or(agenda_.now());
}

void Node::end(const KeeperName& name, std::optional<Reason> reason) {
  Keeper& keeper = keepers_.at(name);
  stop_clock(keeper);
  judge_.note(name_, keeper.run + (reason ? " stops" : " succeeds"));
  if (!reason && !keeper.run.empty()) judge_.succeeded(keeper.run, keeper.status.usage.run_time);
  keeper.status.outcome = {reason,  reason ? "why" : "", reason ? 1 : 0,
                           clock(), keeper.status.usage, keeper.run};
  if (keeper.run.empty()) keeper.status.outcome->exit_code.reset();
  report(name);
}

void Node::later(const KeeperName& name, Duration delay, Task task) {
  keepers_.at(name).alarm = ++serial_;
  agenda_.after(delay, [this, name, alarm = serial_, task = std::move(task)] {
    const auto found = keepers_.find(name);
    if (found != keepers_.end() && found->second.is_busy() && found->second.alarm == alarm) task();
  });
}

void Node::report(const KeeperName& name) {
  const Keeper& keeper = keepers_.at(name);
  tell_agent([this, name, is_dead = keeper.is_dead, status = keeper.status] {
    is_dead ? foreman_->keeper_gone(name, clock()) : foreman_->from_keeper(name, status, clock());
  });
}

void Node::tell_agent(Task task) {
  if (!foreman_) return;
  last_told_ = std::max(last_told_, agenda_.now() + agenda_.lag(2ms));
  agenda_.after(last_told_ - agenda_.now(), life_.bind(std::move(task)));
}

}  // namespace sheaf::faults
