#include "sched/matching.h"

#include <algorithm>

#include "base/text.h"
#include "sched/pilots.h"

namespace sheaf::sched {
namespace {

// "a100_80gb" should find "NVIDIA A100 80GB PCIe".
std::string letters_and_digits(std::string_view text) {
  std::string kept = lower(text);
  std::erase_if(kept, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return kept;
}

bool is_lent_to(const Pool& pool, const Profile& job) {
  if (job.slot || clout_in(pool, job.lineage) != Clout::guest) return true;
  // The owner could not take the node back without ending the job.
  const Request& request = job.request;
  const bool holds_more =
      request.memory_mib || request.all_memory || request.gpus > 0 || request.tmp_mib;
  const Reclaim how = pool.reclaim.how;
  if (!job.requeue && (how == Reclaim::requeue || (how == Reclaim::suspend && holds_more)))
    return false;
  return !pool.guests || std::ranges::any_of(job.lineage, [&](const std::string& group) {
    return lists(*pool.guests, group);
  });
}

// An engine's name stands for all of its nodes.
bool names(const std::vector<std::string>& list, const Host& node) {
  return lists(list, node.spec.name) || lists(list, node.enrolment.engine);
}

bool has_account(const Access& access, std::uint32_t uid) {
  return access.accounts && (uid != 0 || access.root_account) &&
         access.only_uid.value_or(uid) == uid;
}

// A foreign TES service runs one command in an image, with no keeper beside it.
bool needs_keeper(const Request& request) {
  return request.interactive || request.checkpoint || request.needs_porter;
}

// Landlock forbids the mounts that a runtime makes, and Podman maps ids that only root can give.
bool sandboxes_containers(const Access& access) {
  return access.isolation != Isolation::landlock &&
         !(access.container_runtime == Runtime::podman && access.only_uid);
}

}  // namespace

bool has_need(const Profile& job, Need need) {
  const Request& request = job.request;
  switch (need) {
    case Need::site:
      return request.sites.must_leave;
    case Need::domain:
    case Need::account:
      return !request.portable;
    case Need::isolation:
      return request.portable;
    case Need::network:
      return request.uses_web || talks_between_nodes(request);
    case Need::pool:
      return !request.pools.empty();
    case Need::queue:
      return !job.queue_pools.empty();
    case Need::lending:
      return true;
    case Need::software:
      return !request.software.empty();
    case Need::container:
      return request.image != ImageKind::none;
    case Need::cache:
      return request.inputs_mib > 1;
    case Need::name:
      return !request.on_nodes.empty() || !request.not_on_nodes.empty();
    case Need::cpus:
      return request.cpus_per_node() > 0;
    case Need::memory:
      return request.memory_mib.has_value();
    case Need::gpus:
      return request.gpus > 0;
    case Need::tmp:
      break;
  }
  return request.tmp_mib.has_value();
}

bool meets(const Host& node, Need need, const Profile& job) {
  const Request& request = job.request;
  const NodeSpec& spec = node.spec;
  if (!has_need(job, need)) return true;
  switch (need) {
    case Need::site:
      return false;
    case Need::domain:
      return !job.is_guest() && node.enrolment.domain == kSiteDomain;
    case Need::account:
      return has_account(spec.access, job.uid);
    case Need::isolation:
      if (spec.access.container_runtime == Runtime::tes) return !needs_keeper(request);
      if (needs_criu(request)) return spec.access.has_criu;
      // What an engine's node can do shows only when a job gets there.
      if (node.is(NodeKind::engine_node)) return true;
      if (needs_own_root(request)) return spec.access.isolation >= Isolation::user_namespaces;
      return spec.access.isolation != Isolation::none || spec.access.unconfined ||
             is_owned_by(node, {.name = job.user, .uid = job.uid});
    case Need::network:
      // In an engine the ranks are started by the engine's own means.
      if (!talks_between_nodes(request) || node.is(NodeKind::engine_node))
        return !request.uses_web || spec.access.network != Network::none;
      return spec.access.network == Network::all;
    case Need::pool:
      return lists(request.pools, node.enrolment.pool);
    case Need::queue:
      return lists(job.queue_pools, node.enrolment.pool);
    case Need::lending:
      return is_lent_to(node.pool, job) && (!node.pilot || serves(*node.pilot, job));
    case Need::software:
      return std::ranges::all_of(request.software,
                                 [&](const std::string& it) { return has_software(spec, it); });
    case Need::container:
      return can_run(spec.access.container_runtime, request.image) &&
             (!request.portable || sandboxes_containers(spec.access));
    case Need::cache:
      return request.inputs_mib <= spec.cache_mib.value_or(request.inputs_mib);
    case Need::name:
      return !names(request.not_on_nodes, node) &&
             (request.on_nodes.empty() || names(request.on_nodes, node));
    case Need::cpus:
      return request.cpus_per_node() <= spec.cpus;
    case Need::memory:
      return request.memory_mib <= spec.memory_mib;
    case Need::gpus:
      return request.gpus <= supply(request, spec).gpus;
    case Need::tmp:
      break;
  }
  return request.tmp_mib <= spec.tmp_mib;
}

bool meets_all(const Host& node, const Profile& job) {
  return std::ranges::all_of(kNeeds, [&](Need need) { return meets(node, need, job); });
}

Clout clout_in(const Pool& pool, const std::vector<std::string>& lineage) {
  if (pool.owner.empty()) return Clout::ordinary;
  return lists(lineage, pool.owner) ? Clout::owner : Clout::guest;
}

bool is_owned_by(const NodeRecord& node, const User& user) {
  const Enrolment& enrolment = node.enrolment;
  // The site's own node belongs to an account, whatever a guest is called.
  if (enrolment.name.empty() && user.is_guest()) return false;
  return !enrolment.owner.empty() && enrolment.owner == user.name;
}

bool has_software(const NodeSpec& node, std::string_view name) {
  return lists(node.software, name);
}

bool suits(const Gpu& gpu, const Request& request) {
  if (gpu.memory_mib < request.gpu_memory_mib) return false;
  return request.gpu_type.empty() || letters_and_digits(gpu.model).find(
                                         letters_and_digits(request.gpu_type)) != std::string::npos;
}

int permille_of(const Gpu& gpu, const Request& request, const NodeSpec& node) {
  if (!node.share_gpus) return kWholeGpu;
  const std::int64_t has = std::max<std::int64_t>(gpu.memory_mib.value_or(0), 1);
  const std::int64_t for_memory = (request.gpu_memory_mib.value_or(0) * kWholeGpu + has - 1) / has;
  return static_cast<int>(std::clamp<std::int64_t>(for_memory, request.gpu_permille, kWholeGpu));
}

Resources supply(const Request& request, const NodeSpec& node) {
  Resources most = node.capacity();
  most.gpus = static_cast<int>(
      std::ranges::count_if(node.gpus, [&](const Gpu& gpu) { return suits(gpu, request); }));
  return most;
}

}  // namespace sheaf::sched
