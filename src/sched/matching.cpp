#include "sched/matching.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::sched {
namespace {

// "a100_80gb" should find "NVIDIA A100 80GB PCIe".
std::string letters_and_digits(std::string_view text) {
  std::string kept = lower(text);
  std::erase_if(kept, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return kept;
}

bool lists(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::any_of(names, [&](const std::string& it) {
    return it.size() == name.size() && lower(it) == lower(name);
  });
}

bool has_account(const Access& access, std::uint32_t uid) {
  return access.accounts && (uid != 0 || access.root_account) &&
         access.only_uid.value_or(uid) == uid;
}

}  // namespace

bool has_need(const Request& request, Need need) {
  switch (need) {
    case Need::domain:
    case Need::account:
      return !request.portable;
    case Need::isolation:
      return request.portable;
    case Need::network:
      return request.uses_web;
    case Need::pool:
      return !request.pools.empty();
    case Need::software:
      return !request.software.empty();
    case Need::cache:
      return request.inputs_mib > 1;
    case Need::one_node:
      return request.nodes > 1;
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

bool meets(const NodeRecord& node, Need need, const Profile& job) {
  const Request& request = job.request;
  const NodeSpec& spec = node.spec;
  if (!has_need(request, need)) return true;
  switch (need) {
    case Need::domain:
      return !job.is_guest() && node.enrolment.domain == kSiteDomain;
    case Need::account:
      return has_account(spec.access, job.uid);
    case Need::isolation:
      return spec.access.isolation != Isolation::none || spec.access.unconfined ||
             is_owned_by(node, {.name = job.user, .uid = job.uid});
    case Need::network:
      return spec.access.network != Network::none;
    case Need::pool:
      return lists(request.pools, node.enrolment.pool);
    case Need::software:
      return std::ranges::all_of(request.software,
                                 [&](const std::string& it) { return has_software(spec, it); });
    case Need::cache:
      return request.inputs_mib <= spec.cache_mib.value_or(request.inputs_mib);
    case Need::one_node:
      return false;
    case Need::name:
      return !lists(request.not_on_nodes, spec.name) &&
             (request.on_nodes.empty() || lists(request.on_nodes, spec.name));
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

bool meets_all(const NodeRecord& node, const Profile& job) {
  return std::ranges::all_of(kNeeds, [&](Need need) { return meets(node, need, job); });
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
  return request.gpu_type.empty() || letters_and_digits(gpu.model).find(
                                         letters_and_digits(request.gpu_type)) != std::string::npos;
}

Resources demand(const Request& request, const NodeSpec& node) {
  return {.cpus = request.exclusive ? node.cpus : request.cpus_per_node(),
          .memory_mib = request.all_memory ? node.memory_mib : request.memory_mib.value_or(0),
          .gpus = request.gpus,
          .tmp_mib = request.tmp_mib.value_or(0)};
}

Resources supply(const Request& request, const NodeSpec& node) {
  Resources most = node.capacity();
  most.gpus = static_cast<int>(
      std::ranges::count_if(node.gpus, [&](const Gpu& gpu) { return suits(gpu, request); }));
  return most;
}

}  // namespace sheaf::sched
