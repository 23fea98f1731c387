#include "sched/board.h"

#include <algorithm>

#include "sched/hours.h"

namespace sheaf::sched {
namespace {

// In CPUs: the node's, times the largest part of its CPUs, memory or GPUs that is held.
double weight_of(const Hold& hold, const NodeSpec& node) {
  const auto part = [](double held, double all) { return all > 0 ? held / all : 0; };
  const double memory =
      part(static_cast<double>(hold.resources.memory_mib), static_cast<double>(node.memory_mib));
  const double gpus = part(1.0 * hold.resources.gpus * hold.gpu_permille / kWholeGpu,
                           static_cast<double>(node.gpus.size()));
  return std::max<double>(hold.resources.cpus, node.cpus * std::max(memory, gpus));
}

}  // namespace

std::optional<Instant> Party::first_start(const Request& request, Instant now) const {
  if (queue == nullptr || (request.interactive && !queue->interactive)) return std::nullopt;
  if (peer == nullptr && !request.interactive)
    return sched::first_start(queue->hours, request.time, now);
  std::vector hours{&queue->hours};
  if (peer != nullptr) hours.push_back(&peer->hours);
  if (request.interactive) hours.push_back(&queue->interactive_hours);
  return sched::first_start(hours, request.time, now);
}

const Slot* Books::kept_slot(const std::optional<SlotKey>& key) const {
  const auto found = key ? slots_.find(*key) : slots_.end();
  const bool is_kept = found != slots_.end() && found->second.phase == SlotPhase::kept;
  return is_kept ? &found->second : nullptr;
}

void Books::set_slot(Slot slot) {
  const SlotKey key = slot.key;
  if (slot.phase == SlotPhase::over) slot.nodes.clear();
  const auto list = [&](const Allotment& part, bool has_it) {
    const auto host = hosts.find(part.node);
    if (host == hosts.end()) return;
    has_it ? host->second.slots.push_back(key) : void(std::erase(host->second.slots, key));
  };
  Slot& kept = slots_[key];
  for (const Allotment& part : kept.nodes) list(part, false);
  for (const Allotment& part : slot.nodes) list(part, true);
  kept = std::move(slot);
  if (kept.phase == SlotPhase::over) slots_.erase(key);
  diary.clear();
}

void Books::start_afresh(std::shared_ptr<const Policy> policy,
                         const std::vector<UsageRecord>& usage) {
  while (!tenants_.empty()) release(tenants_.begin()->first);
  policy_ = std::move(policy);
  rules_ = Rules(*policy_);
  shares_ = Shares(*policy_, usage);
  quotas_ = Quotas(*policy_);
  parties_.clear();
  party_ids_.clear();
  for (auto& [id, host] : hosts) node_changed(host);
}

void Books::node_changed(Host& host) {
  const Pool* pool = find_named(policy_->pools, host.enrolment.pool);
  host.pool = pool != nullptr ? *pool : Pool{.name = host.enrolment.pool};
  host.slots.clear();
  for (const auto& [key, slot] : slots_) {
    if (slot.has(host.id)) host.slots.push_back(key);
  }
  matchmaker.node_changed(host);
  census.nodes_changed();
  diary.clear();
}

void Books::remove_node(NodeId node) {
  hosts.erase(node);
  engines.erase(node);
  matchmaker.node_removed();
  census.nodes_changed();
  diary.clear();
}

std::size_t Books::person_named(const std::string& user) {
  const auto [entry, is_new] = person_ids_.try_emplace(user, people_.size());
  if (is_new) people_.emplace_back();
  return entry->second;
}

PartyId Books::party_of(const Profile& job) {
  const auto key = std::tie(job.user, job.group(), job.queue, job.peer, job.project);
  if (const auto known = party_ids_.find(key); known != party_ids_.end()) return known->second;
  parties_.push_back({.person = person_named(job.user),
                      .account = shares_.account_of(job.group(), job.user),
                      .queue = queue_of(job),
                      .lineage = job.lineage,
                      .quotas = quotas_.binding(job),
                      .peer = job.peer.empty() ? nullptr : &policy_->for_peer(job.peer)});
  return party_ids_[key] = parties_.size() - 1;
}

void Books::admit(AttemptId attempt, const Profile& job, PartyId party, Lease lease) {
  if (tenants_.contains(attempt)) release(attempt);
  Tenant tenant{std::move(lease), party, job.requeue, job.slot};
  tenant.kind = kind_of(job.request, tenant.name);
  const Queue* queue = parties_[party].queue;
  Amount amount;
  for (auto& [node, hold] : tenant.holds) {
    const Host& host = hosts[node];
    hold.queue = queue != nullptr && queue->jobs_per_node ? queue : nullptr;
    amount.add(hold);
    tenant.charge.weight += weight_of(hold, host.spec);
    tenant.charge.at_home = clout_in(host.pool, job.lineage) == Clout::owner;
  }
  tenant.draws = quotas_.draws(parties_[party].quotas, job.request, amount);
  seat(attempt, std::move(tenant));
}

void Books::seat(AttemptId attempt, Tenant tenant) {
  for (const auto& [node, given] : tenant.holds) {
    Hold hold = given;
    if (tenant.suspended || tenant.queued || hold.until >= kNoEnd)
      hold.until = end_without_limit(attempt);
    if (tenant.yielded) hold.resources.cpus = 0;
    hosts.at(node).take(attempt, std::move(hold));
    census.holds_changed(node);
  }
  quotas_.take(tenant.draws);
  tenant.charge.since = tenant.since;
  tenant.charge.queued = tenant.queued;
  if (!tenant.suspended) {
    shares_.begin(parties_[tenant.party].account, tenant.charge);
    if (!tenant.queued) person_of(tenant.party).habits.begin(tenant.kind, attempt, tenant.since);
  }
  if (tenant.yielded) yielded_.insert(attempt);
  tenants_.emplace(attempt, std::move(tenant));
}

Tenant Books::release(AttemptId attempt) {
  Tenant tenant = std::move(tenants_.extract(attempt).mapped());
  for (const auto& [node, hold] : tenant.holds) {
    hosts.at(node).release(attempt);
    census.holds_changed(node);
  }
  quotas_.give_back(tenant.draws);
  if (!tenant.suspended) {
    shares_.end(parties_[tenant.party].account, tenant.charge);
    person_of(tenant.party).habits.end(tenant.kind, attempt, tenant.since);
  }
  yielded_.erase(attempt);
  return tenant;
}

void Books::set_yielded(AttemptId attempt, bool yielded, Instant now) {
  Tenant tenant = release(attempt);
  const Duration lost = now - tenant.yielded.value_or(now);
  tenant.since += lost;
  for (auto& [node, hold] : tenant.holds) hold.until += lost;
  tenant.yielded = yielded ? std::optional(now) : std::nullopt;
  tenant.suspended = yielded;
  seat(attempt, std::move(tenant));
}

double use_of(const Tenant& tenant, const Slot& slot, Instant end) {
  const Instant start = slot.starts.front();
  const std::chrono::duration<double> time =
      std::min<Instant>(end, start + slot.length()) - std::max(tenant.since, start);
  return tenant.queued ? 0 : tenant.charge.weight * std::max(time.count(), 0.0);
}

std::optional<UsageRecord> Books::charge_idle(const Slot& slot, const Profile& user, Instant end) {
  Charge idle{.since = slot.starts.front()};
  for (const Allotment& part : slot.nodes) {
    const auto host = hosts.find(part.node);
    if (host == hosts.end()) continue;
    idle.weight += weight_of({part.granted, part.gpu_ids, slot.gpu_permille}, host->second.spec);
    idle.at_home = clout_in(host->second.pool, user.lineage) == Clout::owner;
  }
  double used = slot.used_cpu_s;
  for (const auto& [id, tenant] : tenants_) {
    if (tenant.slot == slot.key) used += use_of(tenant, slot, end);
  }
  idle.weight -= used / in_seconds(end - idle.since);
  if (idle.weight <= 0) return std::nullopt;
  const PartyId party = party_of(user);
  return shares_.settle(parties_[party].account, idle, end);
}

UsageRecord Books::charge(const Tenant& ended, Instant end) {
  return shares_.settle(parties_[ended.party].account, ended.charge, end);
}

}  // namespace sheaf::sched
