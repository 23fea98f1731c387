#include "engines/load.h"

#include <algorithm>

#include "base/enum.h"
#include "base/node_names.h"
#include "base/text.h"
#include "formats/expressions.h"
#include "sched/ladder.h"

namespace sheaf::engines {
namespace {

using namespace std::chrono_literals;

// For a job that has no time limit, or that the engine hides from us.
constexpr Duration kUsualLength = 10min;
constexpr std::size_t kMostSteps = 64;
// Beyond this the wait is long whatever it is exactly.
constexpr std::int64_t kMostTasksCounted = 100'000;

bool is_running(const Job& job) {
  return job.phase == Phase::running || job.phase == Phase::suspended;
}

Instant end_of(const Job& job, Instant now) {
  const Instant start = std::min(job.start.value_or(now), now);
  if (job.limit) return std::max(start + *job.limit, now + 1s);
  return now + std::max(now - start, kUsualLength);
}

EngineNode node_of(const Node& node, const EngineSettings& settings,
                   std::vector<NamedValue> attributes) {
  for (const std::string& feature : node.features) {
    const auto name = feature.empty() ? std::nullopt : attribute_for(feature);
    if (name) set_attribute(attributes, {*name, "true"});
  }
  for (const NamedValue& declared : settings.attributes) set_attribute(attributes, declared);
  NodeSpec spec{.name = node.name,
                .cpus = node.has.cpus,
                .memory_mib = node.has.memory_mib,
                .tmp_mib = node.has.tmp_mib,
                .gpus = node.gpus,
                .containment = std::string(name_of(settings.kind)),
                .access = {.accounts = true, .root_account = true, .network = settings.network},
                .benchmarks = settings.benchmarks,
                .attributes = std::move(attributes)};
  spec.access.container_runtime = runtime_of(settings.container_runtime);
  if (settings.kind == EngineKind::tes)
    spec.access = {.network = settings.network, .container_runtime = Runtime::tes};
  for (const Software& software : settings.software) spec.software.push_back(software.name);
  return {std::move(spec), node.partitions, node.used, {}, node.fault};
}

void count_borrowed(std::vector<EngineNode>& nodes, const std::vector<Job>& jobs,
                    const OwnJobs& own) {
  std::map<std::string_view, Resources> by_node;
  for (const Job& job : jobs) {
    const auto ours = own.find(job.name);
    if (ours == own.end() || !is_running(job)) continue;
    for (const std::string& node : job.nodes) {
      by_node[node] = by_node[node] + ours->second.value_or(Resources{});
    }
  }
  for (EngineNode& node : nodes) {
    const Resources& ours = by_node[node.spec.name];
    node.borrowed = {std::min(ours.cpus, node.used.cpus),
                     std::min(ours.memory_mib, node.used.memory_mib),
                     std::min(ours.gpus, node.used.gpus)};
  }
}

// With no name, of all the nodes.
std::vector<FreedCpus> freed_in(const std::string& partition, const std::vector<EngineNode>& nodes,
                                const std::vector<const Job*>& others, Instant now) {
  std::int64_t free = 0;
  std::int64_t taken = 0;
  for (const EngineNode& node : nodes) {
    if (!node.fault.empty() || !(partition.empty() || lists(node.partitions, partition))) continue;
    const int theirs = std::min(node.used.cpus - node.borrowed.cpus, node.spec.cpus);
    free += node.spec.cpus - theirs;
    taken += theirs;
  }
  const auto is_here = [&](const Job* job) {
    const auto names = split(job->partition, ',');
    return partition.empty() || job->partition.empty() || std::ranges::count(names, partition) > 0;
  };

  std::vector<FreedCpus> freed{{now, free}};
  for (const Job* job : others) {
    if (!is_running(*job) || !is_here(job)) continue;
    freed.push_back({end_of(*job, now), std::min(job->cpus, taken)});
    taken -= freed.back().cpus;
  }
  freed.push_back({now + kUsualLength, taken});

  sched::Ladder ladder(freed, now);
  std::int64_t counted = 0;
  for (const Job* job : others) {
    if (job->phase != Phase::waiting || !is_here(job)) continue;
    for (std::int64_t task = 0; task < job->tasks && counted < kMostTasksCounted;
         ++task, ++counted) {
      const auto start = ladder.start_for(job->cpus);
      if (start) ladder.take(job->cpus, *start + (job->limit ? *job->limit : kUsualLength));
    }
  }
  return ladder.steps(kMostSteps);
}

}  // namespace

EngineReport report_of(const Inventory& inventory, const std::vector<Job>& jobs, const OwnJobs& own,
                       const EngineSettings& settings, const std::vector<NamedValue>& attributes,
                       Instant now) {
  EngineReport report{.partitions = inventory.partitions};
  for (const Node& node : inventory.nodes) {
    if (is_node_name(node.name)) report.nodes.push_back(node_of(node, settings, attributes));
  }
  count_borrowed(report.nodes, jobs, own);

  std::vector<const Job*> others;
  for (const Job& job : jobs) {
    const auto ours = own.find(job.name);
    if (ours == own.end() || !ours->second) others.push_back(&job);
    if (ours != own.end()) continue;
    if (is_running(job)) ++report.others_running;
    if (job.phase == Phase::waiting || job.phase == Phase::held) report.others_waiting += job.tasks;
  }

  for (Partition& partition : report.partitions) {
    partition.freed = freed_in(partition.name, report.nodes, others, now);
  }
  const auto usual = std::ranges::find_if(report.partitions, &Partition::is_default);
  Partition unnamed = usual != report.partitions.end()
                          ? Partition{.max_time = usual->max_time, .freed = usual->freed}
                          : Partition{.freed = freed_in("", report.nodes, others, now)};
  report.partitions.push_back(std::move(unnamed));
  return report;
}

}  // namespace sheaf::engines
