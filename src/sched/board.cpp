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

std::optional<Instant> Party::first_start(std::optional<Seconds> limit, Instant now) const {
  if (queue == nullptr) return std::nullopt;
  return peer == nullptr ? sched::first_start(queue->hours, limit, now)
                         : sched::first_start(queue->hours, peer->hours, limit, now);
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
  matchmaker.node_changed(host);
  diary.clear();
}

void Books::remove_node(NodeId node) {
  hosts.erase(node);
  engines.erase(node);
  matchmaker.node_removed();
  diary.clear();
}

std::size_t Books::person_named(const std::string& user) {
  const auto [entry, is_new] = person_ids_.try_emplace(user, people_.size());
  if (is_new) people_.emplace_back();
  return entry->second;
}

PartyId Books::party_of(const Profile& job) {
  const auto key = std::tie(job.user, job.group(), job.queue, job.peer);
  if (const auto known = party_ids_.find(key); known != party_ids_.end()) return known->second;
  parties_.push_back({.person = person_named(job.user),
                      .account = shares_.account_of(job.group(), job.user),
                      .queue = find_named(policy_->queues, job.queue),
                      .lineage = job.lineage,
                      .quotas = quotas_.binding(job),
                      .peer = job.peer.empty() ? nullptr : &policy_->for_peer(job.peer)});
  return party_ids_[key] = parties_.size() - 1;
}

void Books::admit(AttemptId attempt, const Profile& job, PartyId party, Lease lease) {
  if (tenants_.contains(attempt)) release(attempt);
  Tenant tenant{std::move(lease), party, job.requeue};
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
  for (const auto& [node, hold] : tenant.holds) hosts.at(node).release(attempt);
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

UsageRecord Books::charge(const Tenant& ended, Instant end) {
  return shares_.settle(parties_[ended.party].account, ended.charge, end);
}

}  // namespace sheaf::sched
