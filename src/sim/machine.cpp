#include "sim/machine.h"

#include <fmt/core.h>

#include "base/size.h"
#include "base/text.h"
#include "formats/config.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::sim {
namespace {

constexpr std::size_t kMostNodes = 100'000;
constexpr const char* kBenchmark = "trace";

NodeRecord node_with(std::size_t number, std::string_view pool, const Resources& has) {
  NodeRecord node{.id = static_cast<NodeId>(number),
                  .spec = {.name = fmt::format("{}-{}", pool, number),
                           .cpus = has.cpus,
                           .memory_mib = has.memory_mib,
                           .share_gpus = true,
                           .access = {.accounts = true,
                                      .root_account = true,
                                      .isolation = Isolation::own_uid,
                                      .network = Network::all}},
                  .enrolment = {.pool = std::string(pool), .domain = std::string(kSiteDomain)}};
  for (int gpu = 0; gpu < has.gpus; ++gpu) node.spec.gpus.push_back({std::to_string(gpu)});
  return node;
}

}  // namespace

Machine Machine::of_cpus(int cpus) {
  Machine machine;
  machine.nodes_.push_back(node_with(1, kDefaultPool, {.cpus = cpus}));
  return machine;
}

Result<Machine> Machine::described(const std::vector<std::string>& kinds) {
  Machine machine;
  machine.detail_ = Detail::sizes;
  for (const std::string& kind : kinds) {
    const auto [name, rest] = cut(kind, '=');
    const std::string sizes = lower(name == kind ? name : rest);
    const std::vector<std::string_view> parts = split(sizes, ':');
    const auto [nodes, cpus] = cut(parts[0], 'x');
    const int count = parse_count(nodes).value_or(0);
    const auto memory = parts.size() > 1 ? parse_bytes(parts[1], kMiB) : 0;
    const Resources has{.cpus = parse_count(cpus).value_or(0),
                        .memory_mib = std::min(to_mib(memory.value_or(0)), kMaxMib),
                        .gpus = parts.size() > 2 ? parse_count_or_zero(parts[2]).value_or(-1) : 0};
    if (name.empty() || count == 0 || has.cpus == 0 || !memory || has.gpus < 0 ||
        has.gpus > kMostGpus || parts.size() > 3) {
      return fail(ErrorCode::usage, in_quotes(kind) + " does not describe nodes",
                  "write POOL=COUNTxCPUS[:MEMORY[:GPUS]], such as chemistry=16x32:128G");
    }
    if (machine.nodes_.size() + count > kMostNodes) {
      return fail(ErrorCode::usage, fmt::format("there can be no more than {} nodes", kMostNodes));
    }
    for (int made = 0; made < count; ++made) {
      machine.nodes_.push_back(
          node_with(machine.nodes_.size() + 1, name == kind ? kDefaultPool : name, has));
    }
    machine.has_memory_ = machine.has_memory_ || has.memory_mib > 0;
    machine.has_gpus_ = machine.has_gpus_ || has.gpus > 0;
  }
  for (NodeRecord& node : machine.nodes_) {
    if (machine.has_memory_ && node.spec.memory_mib == 0) node.spec.memory_mib = kMaxMib;
  }
  return machine;
}

Machine Machine::of_nodes(std::vector<NodeRecord> nodes) {
  Machine machine;
  machine.nodes_ = std::move(nodes);
  machine.detail_ = Detail::real;
  machine.has_memory_ = machine.has_gpus_ = true;
  return machine;
}

std::int64_t Machine::cpus() const {
  std::int64_t cpus = 0;
  for (const NodeRecord& node : nodes_) cpus += node.spec.cpus;
  return cpus;
}

Policy Machine::fitted(Policy policy) const {
  if (detail_ == Detail::cpus) policy.pools.clear();
  for (Queue& queue : policy.queues) {
    if (!has_memory_) queue.default_memory_per_cpu_mib.reset();
    if (detail_ == Detail::real) continue;
    queue.requirements.clear();
    queue.software.clear();
    if (detail_ == Detail::sizes) continue;
    queue.pools.clear();
    queue.jobs_per_node.reset();
  }
  return policy;
}

void Machine::set_speed(double speed) {
  speed_ = speed;
  for (NodeRecord& node : nodes_) node.spec.benchmarks = {{kBenchmark, speed}};
}

Terms Machine::fitted(Terms terms) const {
  terms = simplified(std::move(terms));
  if (saving) terms.request.checkpoint = {.every = saving->every};
  if (!speed_) return terms;
  terms.request.portable = true;
  terms.request.benchmark = {kBenchmark, *speed_, terms.request.time};
  return terms;
}

Terms Machine::simplified(Terms terms) const {
  if (detail_ == Detail::real) return terms;
  const Request asked = terms.request;
  Request& request = terms.request = {.ranks = asked.ranks,
                                      .cpus_per_rank = asked.cpus_per_rank,
                                      .time = asked.time,
                                      .licences = asked.licences,
                                      .attributes = asked.attributes,
                                      .portable = asked.portable};
  // Its queue may take only jobs with GPUs.
  if (asked.gpus > 0 && !has_gpus_) terms.routed = true;
  if (detail_ == Detail::cpus) return terms;
  request.nodes = asked.nodes;
  request.exclusive = asked.exclusive;
  if (has_memory_) request.memory_mib = asked.memory_mib;
  if (has_gpus_) request.gpus = asked.gpus;
  if (has_gpus_ && asked.gpu_permille > 0) request.gpu_permille = asked.gpu_permille;
  return terms;
}

}  // namespace sheaf::sim
