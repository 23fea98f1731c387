#include "sched/quotas.h"

#include <fmt/core.h>

#include <array>
#include <limits>

#include "base/size.h"
#include "base/text.h"
#include "model/hours.h"

namespace sheaf::sched {
namespace {

constexpr std::array kCaps{
    std::pair(Measure::running, &Caps::running), std::pair(Measure::submitted, &Caps::submitted),
    std::pair(Measure::cpus, &Caps::cpus), std::pair(Measure::gpus, &Caps::gpus),
    std::pair(Measure::memory_mib, &Caps::memory_mib)};

Caps caps_of_user(const Policy& policy, const std::string& name) {
  Caps caps = policy.user_limits;
  const auto user = std::ranges::find(policy.users, name, &UserPolicy::name);
  if (user == policy.users.end()) return caps;
  for (const auto& [measure, part] : kCaps) {
    if (user->limits.*part) caps.*part = user->limits.*part;
  }
  return caps;
}

}  // namespace

std::string Quota::in_words(std::int64_t amount) const {
  switch (measure) {
    case Measure::running:
      return counted(amount, "running job");
    case Measure::submitted:
      return counted(amount, "submitted job");
    case Measure::cpus:
      return counted(amount, "CPU");
    case Measure::gpus:
      return amount == kWholeGpu ? "1 GPU"
                                 : fmt::format("{} GPUs", static_cast<double>(amount) / kWholeGpu);
    case Measure::memory_mib:
      return mib_in_words(amount) + " of memory";
    case Measure::cpu_time:
      return cpu_hours_in_words(Duration{amount});
    case Measure::licences:
      break;
  }
  return counted(amount, printable(of) + " licence");
}

Reason Quota::reason() const {
  if (measure == Measure::cpu_time) return Reason::allocation;
  return measure == Measure::licences ? Reason::licences : Reason::limit;
}

Duration cpu_time_of(std::int64_t cpus, const Request& request) {
  return cpus * std::min<Duration>(request.time.value_or(Seconds{}),
                                   kMostCpuTime / std::max<std::int64_t>(cpus, 1));
}

void Amount::add(const Hold& hold) {
  cpus += hold.resources.cpus;
  gpu_permille += std::int64_t{hold.resources.gpus} * hold.gpu_permille;
  memory_mib += hold.resources.memory_mib;
}

Amount least_amount(const Request& request) {
  return {.cpus = request.cpus(),
          .gpu_permille =
              std::int64_t{request.nodes} * request.gpus * std::max(request.gpu_permille, 1),
          .memory_mib = request.nodes * request.memory_mib.value_or(0)};
}

Quotas::Quotas(const Policy& policy) : policy_(&policy) {
  for (const auto& [name, count] : policy.licences) quota(name, Measure::licences, count);
  std::vector<QuotaId> shown_while_unused;
  for (const Group& group : policy.groups) {
    add(shown_while_unused, "group " + group.name, group.limits);
  }
  for (const Queue& queue : policy.queues) {
    add(shown_while_unused, "queue " + queue.name, queue.limits);
  }
}

QuotaId Quotas::quota(const std::string& of, Measure measure, std::int64_t most) {
  const auto [entry, is_new] = by_name_.try_emplace({of, measure}, quotas_.size());
  if (is_new) quotas_.push_back({of, measure, most});
  return entry->second;
}

QuotaId Quotas::of_project(const std::string& project) {
  return quota("project " + project, Measure::cpu_time, std::numeric_limits<std::int64_t>::max());
}

void Quotas::add(std::vector<QuotaId>& to, const std::string& of, const Caps& caps) {
  for (const auto& [measure, part] : kCaps) {
    if (const auto& most = caps.*part) {
      to.push_back(quota(of, measure, *most * (measure == Measure::gpus ? kWholeGpu : 1)));
    }
  }
}

std::vector<QuotaId> Quotas::binding(const Profile& job) {
  const std::string user = "user " + job.user;
  const Queue* queue = find_named(policy_->queues, job.queue);
  std::vector<const Group*> groups;
  for (const std::string& name : job.lineage) {
    if (const Group* group = find_named(policy_->groups, name)) groups.push_back(group);
  }
  std::vector<QuotaId> ids;
  add(ids, user, caps_of_user(*policy_, job.user));
  if (queue != nullptr) add(ids, user + " in queue " + queue->name, queue->user_limits);
  for (const Group* group : groups) add(ids, user + " in group " + group->name, group->user_limits);
  if (queue != nullptr) {
    add(ids, fmt::format("group {} in queue {}", job.group(), queue->name), queue->group_limits);
  }
  if (!job.peer.empty()) {
    const PeerPolicy& peer = policy_->for_peer(job.peer);
    add(ids, user + " from site " + job.peer, peer.user_limits);
    add(ids, "site " + job.peer, peer.limits);
  }
  for (const Group* group : groups) add(ids, "group " + group->name, group->limits);
  if (queue != nullptr) add(ids, "queue " + queue->name, queue->limits);
  if (!job.project.empty()) ids.push_back(of_project(job.project));
  return ids;
}

Draws Quotas::draws(const std::vector<QuotaId>& binding, const Request& request,
                    const Amount& amount) {
  Draws all;
  for (const QuotaId id : binding) {
    const Measure measure = quotas_[id].measure;
    const std::int64_t part = measure == Measure::running      ? 1
                              : measure == Measure::cpus       ? amount.cpus
                              : measure == Measure::gpus       ? amount.gpu_permille
                              : measure == Measure::memory_mib ? amount.memory_mib
                              : measure == Measure::cpu_time
                                  ? cpu_time_of(amount.cpus, request).count()
                                  : 0;
    if (part > 0) all.push_back({id, part});
  }
  // A licence that the policy has since dropped has a quota of none.
  for (const auto& [name, count] : request.licences) {
    all.push_back({quota(name, Measure::licences, 0), count});
  }
  return all;
}

void Quotas::take(const Draws& draws) {
  for (const auto& [id, amount] : draws) quotas_[id].used += amount;
}

void Quotas::give_back(const Draws& draws) {
  for (const auto& [id, amount] : draws) quotas_[id].used -= amount;
}

void Quotas::count_submitted(const std::vector<QuotaId>& binding, std::int64_t change) {
  for (const QuotaId id : binding) {
    if (quotas_[id].measure == Measure::submitted) quotas_[id].used += change;
  }
}

}  // namespace sheaf::sched
