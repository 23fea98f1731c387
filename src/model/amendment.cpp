// amended(), of submission.h.

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "model/limits.h"
#include "model/patterns.h"
#include "model/refusal.h"
#include "model/submission.h"

namespace sheaf {
namespace {

template <class T>
std::optional<T> unless_zero(T value) {
  return value == T{} ? std::nullopt : std::optional(value);
}

}  // namespace

Result<Terms> amended(Terms terms, const Amendment& amendment) {
  Request& request = terms.request;
  if (!request.sites.sealed_to.empty() && amendment.name.value_or(terms.name) != terms.name) {
    return fail(ErrorCode::conflict, "a sealed job's name is signed, and cannot be changed");
  }
  terms.name = amendment.name.value_or(terms.name);
  // It may be part of a path among the results, which nothing checks again.
  if (amendment.name && request.portable && !is_plain_part(terms.name)) {
    return refuse("name", fmt::format("a portable job cannot be renamed {}, which reads as a path",
                                      in_quotes(terms.name)));
  }
  request.requirements = amendment.requirements.value_or(request.requirements);
  request.rank = amendment.rank.value_or(request.rank);
  request.sites.only = amendment.sites.value_or(request.sites.only);
  request.sites.never = amendment.excluded_sites.value_or(request.sites.never);
  request.sites.preferred = amendment.preferred_sites.value_or(request.sites.preferred);
  // To be sent to a site is the later word on it.
  std::set<std::string> named;
  for (const std::string& site : amendment.sites.value_or(std::vector<std::string>()))
    named.insert(lower(site));
  std::erase_if(request.sites.never, [&](const auto& it) { return named.contains(lower(it)); });
  terms.throttle = amendment.throttle.value_or(terms.throttle);
  terms.retries = amendment.retries.value_or(terms.retries);
  request.ranks = amendment.ranks.value_or(request.ranks);
  request.cpus_per_rank = amendment.cpus_per_rank.value_or(request.cpus_per_rank);
  std::optional<int> gpus = amendment.gpus;
  if (const auto all = amendment.job_gpus) {
    SHEAF_TRY(in_range("gpus", "the number of GPUs", *all, 0, kMaxCount));
    gpus = (*all + request.nodes - 1) / request.nodes;
  }
  request.gpus = gpus.value_or(request.gpus);
  request.gpu_type = amendment.gpu_type.value_or(request.gpu_type);
  request.licences = amendment.licences.value_or(request.licences);
  if (amendment.ranks || amendment.cpus_per_rank) terms.cpus_unsaid = false;
  if (gpus) request.gpu_permille = amendment.gpu_permille.value_or(kWholeGpu);
  if (gpus == 0) request.gpu_memory_mib.reset();
  if (amendment.gpu_memory_mib) request.gpu_memory_mib = unless_zero(*amendment.gpu_memory_mib);
  if (amendment.queue) {
    terms.queue = *amendment.queue;
    terms.routed = terms.queue.empty();
  }
  if (amendment.begin) terms.begin = amendment.begin;
  if (amendment.tmp_mib) request.tmp_mib = unless_zero(*amendment.tmp_mib);
  if (amendment.time) request.time = unless_zero(*amendment.time);
  if (amendment.memory_mib) {
    request.memory_mib = unless_zero(*amendment.memory_mib);
    request.all_memory = !request.memory_mib;
  }
  SHEAF_TRY(check(terms));
  if (amendment.extra_time) {
    if (!request.time) return refuse("time", "the job has no time limit to add to");
    SHEAF_TRY(in_range("time", "the extra time in seconds", amendment.extra_time->count(), 1,
                       (kMaxTime - *request.time).count()));
    *request.time += *amendment.extra_time;
  }
  if (auto& benchmark = request.benchmark) {
    if (amendment.time) benchmark->time = unless_zero(*amendment.time);
    if (amendment.extra_time && benchmark->time) *benchmark->time += *amendment.extra_time;
  }
  return terms;
}

}  // namespace sheaf
