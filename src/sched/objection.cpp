#include "sched/objection.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/enum.h"
#include "base/size.h"
#include "base/text.h"
#include "model/words.h"
#include "sched/matching.h"

namespace sheaf::sched {
namespace {

constexpr const char* kAskForLess = "ask for less; `sheaf nodes` shows what there is";

std::string count_or_none(std::int64_t count) {
  return count == 0 ? "none" : std::to_string(count);
}

template <class Amount, class Words>
Error short_of(const Request& request, const Hosts& hosts, const char* field,
               const std::string& asked, Amount Resources::* part, Words words) {
  const auto amount = [&](const auto& entry) { return supply(request, entry.second.spec).*part; };
  const auto& largest = *std::ranges::max_element(hosts, {}, amount);
  const std::string has = words(amount(largest));
  const std::string but = hosts.size() == 1
                              ? fmt::format("node {} has {}", largest.second.spec.name, has)
                          : amount(largest) == 0 ? "no node has any"
                                                 : "the most that a node has is " + has;
  return {.message = fmt::format("asks for {}, but {}", asked, but),
          .hint = kAskForLess,
          .field = field};
}

Error short_of_gpus(const Request& request, const Hosts& hosts) {
  Error error =
      short_of(request, hosts, "gpus", gpus_in_words(request), &Resources::gpus, count_or_none);
  std::vector<std::string> models;
  for (const auto& [id, host] : hosts) {
    for (const Gpu& gpu : host.spec.gpus) {
      if (suits(gpu, request)) return error;
      models.push_back(gpu.model.empty() ? "(unnamed)" : gpu.model);
      if (!request.gpu_memory_mib) continue;
      models.back() +=
          " with " + (gpu.memory_mib ? mib_in_words(*gpu.memory_mib) : "unknown memory");
    }
  }
  if (!models.empty()) error.hint = "the models here are " + some_of(std::move(models));
  return error;
}

Error unmet(Need need, const Request& request, const Hosts& hosts) {
  const Resources asked = demand(request, {});
  switch (need) {
    case Need::name:
      if (hosts.size() > 1 && request.on_nodes.size() == 1 && request.not_on_nodes.empty()) {
        return {.message = "asks for the unknown node " + in_quotes(request.on_nodes.front()),
                .hint = "`sheaf nodes` shows the names",
                .field = "nodelist"};
      }
      return {
          .message = "has a list of nodes that rules out " +
                     (hosts.size() == 1 ? "node " + hosts.begin()->second.spec.name : "every node"),
          .hint = "`sheaf nodes` shows the names",
          .field = "nodelist"};
    case Need::cpus:
      return short_of(request, hosts, "cpus", counted(request.cpus_per_node(), "CPU"),
                      &Resources::cpus, count_or_none);
    case Need::memory:
      return short_of(request, hosts, "memory", mib_in_words(asked.memory_mib) + " of memory",
                      &Resources::memory_mib, mib_in_words);
    case Need::gpus:
      return short_of_gpus(request, hosts);
    default:
      return short_of(request, hosts, "tmp", mib_in_words(asked.tmp_mib) + " of scratch space",
                      &Resources::tmp_mib, mib_in_words);
  }
}

}  // namespace

std::optional<Error> objection(const Profile& job, const Hosts& hosts, const Candidates& likely) {
  const Request& request = job.request;
  std::map<std::string, int> by_pool;
  int most = 0;
  const auto makes_enough = [&](const Host& host) {
    const auto kind = named<EngineKind>(host.spec.containment);
    const bool stands_alone = kind && !traits_of(*kind).spans_nodes;
    most = std::max(most, stands_alone ? 1 : ++by_pool[lower(host.enrolment.pool)]);
    return most >= request.nodes;
  };
  for (const Candidate& candidate : likely) {
    if (makes_enough(hosts.at(candidate.node))) return std::nullopt;
  }
  by_pool.clear();
  for (const auto& entry : hosts) {
    const auto is_met = [&](Need need) {
      return !is_essential(need) || meets(entry.second, need, job);
    };
    if (std::ranges::all_of(kNeeds, is_met) && makes_enough(entry.second)) return std::nullopt;
  }
  if (hosts.empty() || unsurveyed_engine(hosts) != nullptr) return std::nullopt;
  if (most > 0) {
    return Error{
        .message = fmt::format("asks for {} nodes, but no pool has more than {} that would do",
                               request.nodes, most),
        .hint = "a job stays within one pool, and in some engines on one node; see `sheaf nodes`",
        .field = "nodes"};
  }
  for (const Need need : kNeeds) {
    const auto meets_it = [&](const auto& entry) { return meets(entry.second, need, job); };
    if (is_essential(need) && std::ranges::none_of(hosts, meets_it)) {
      return unmet(need, request, hosts);
    }
  }
  return Error{.message = fmt::format("asks for {}, but no node {}has all of that",
                                      in_words(demand(request, {.cpus = request.cpus_per_node()})),
                                      has_need(job, Need::name) ? "that it allows " : ""),
               .hint = kAskForLess};
}

const Host* unsurveyed_engine(const Hosts& hosts) {
  for (const auto& [id, engine] : hosts) {
    const auto is_its = [&name = engine.spec.name](const auto& entry) {
      return entry.second.is(NodeKind::engine_node) && entry.second.enrolment.engine == name;
    };
    if (engine.is(NodeKind::engine) && std::ranges::none_of(hosts, is_its)) return &engine;
  }
  return nullptr;
}

}  // namespace sheaf::sched
