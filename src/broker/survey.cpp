#include "broker/survey.h"

#include <algorithm>
#include <map>

#include "sched/fences.h"
#include "sched/lending.h"

namespace sheaf::broker {
namespace {

// An engine's nodes stand for it and for its pilots.
bool counts(const sched::Host& host) {
  return host.is(NodeKind::agent) || host.is(NodeKind::engine_node);
}

Resources most_of(const Resources& one, const Resources& other) {
  return {std::max(one.cpus, other.cpus), std::max(one.memory_mib, other.memory_mib),
          std::max(one.gpus, other.gpus), std::max(one.tmp_mib, other.tmp_mib)};
}

}  // namespace

Load load_of(const sched::Board& board, Instant now) {
  Load load;
  for (const auto& [id, host] : board.hosts) {
    if (!counts(host) || !host.usable()) continue;
    const Resources all = host.spec.capacity();
    load.capacity = load.capacity + all;
    Resources free = all - host.allocated() - host.others - host.borrowed;
    if (!host.slots.empty()) free = free - sched::kept_idle(board, host, now);
    load.free = load.free + most_of(free, {});
  }
  for (const auto& [profile, shape] : board.backlog.shapes()) load.waiting += shape.tasks;
  for (const auto& [id, engine] : board.engines) {
    load.waiting += engine.others_waiting + std::ssize(engine.lodgers);
  }
  return load;
}

const std::string& owner_of(const sched::Host& host) {
  return host.pool.owner.empty() && host.lending.is_lent ? host.enrolment.owner : host.pool.owner;
}

std::vector<PoolLoad> pools_of(const sched::Hosts& hosts, Instant now, bool by_owner) {
  std::map<std::pair<std::string_view, std::string_view>, PoolLoad> pools;
  for (const auto& [id, host] : hosts) {
    if (!counts(host)) continue;
    PoolLoad& pool = pools[{host.pool.name, by_owner ? owner_of(host) : host.pool.owner}];
    const auto hours = sched::spell_at(host.lending.spells, now);
    const bool is_open =
        host.usable() && (host.lending.spells.empty() || (hours && hours->from <= now));
    const int busy = host.spec.cpus - host.free_cpus() + host.borrowed.cpus;
    ++pool.nodes;
    pool.nodes_up += host.is_sound() ? 1 : 0;
    pool.busy_cpus += host.connected ? busy : 0;
    pool.cpus +=
        std::max(is_open ? host.spec.cpus - host.others.cpus : 0, host.connected ? busy : 0);
  }
  std::vector<PoolLoad> all;
  for (auto& [key, pool] : pools) {
    pool.name = key.first;
    pool.owner = key.second;
    all.push_back(std::move(pool));
  }
  return all;
}

Capability capability_of(const sched::Hosts& hosts) {
  Capability capability{.is_gateway = hosts.empty()};
  for (const auto& [id, host] : hosts) {
    if (!counts(host)) continue;
    ++capability.nodes;
    capability.largest = most_of(capability.largest, host.spec.capacity());
    for (const Score& score : host.spec.benchmarks) {
      const auto best = std::ranges::find(capability.best_scores, score.name, &Score::name);
      if (best == capability.best_scores.end()) {
        capability.best_scores.push_back(score);
      } else {
        best->score = std::max(best->score, score.score);
      }
    }
  }
  return capability;
}

bool might_hold(const Capability& capability, const Terms& terms) {
  if (capability.nodes == 0) return true;
  const Request& request = terms.request;
  const bool spreads = terms.spread != Spread::never;
  const std::int64_t memory =
      terms.spread == Spread::memory_per_rank ? 0 : request.memory_mib.value_or(0);
  return (spreads || request.nodes <= capability.nodes) &&
         request.cpus() <= capability.nodes * capability.largest.cpus &&
         capability.largest.covers({spreads ? request.cpus_per_rank : request.cpus_per_node(),
                                    memory, request.gpus, request.tmp_mib.value_or(0)});
}

bool might_fit(const Resources& free, const Request& request) {
  return free.covers({request.cpus(), request.nodes * request.memory_mib.value_or(0),
                      request.gpu_permille < kWholeGpu ? 0 : request.nodes * request.gpus});
}

}  // namespace sheaf::broker
