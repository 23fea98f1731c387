#include "sched/crews.h"

#include <algorithm>
#include <span>

namespace sheaf::sched {
namespace {

using BySpeed = std::span<const Candidate* const>;  // The fastest first.

double slowest_part(BySpeed some) {
  return some.front()->speed > 0 ? 1.0 * some.back()->speed / some.front()->speed : 1;
}

// Candidates lie in one array, best first.
Crew in_order(BySpeed some) {
  Crew crew(some.begin(), some.end());
  std::ranges::sort(crew);
  return crew;
}

// Crews that begin at nearly one speed are nearly the same, so few are kept, however many nodes.
void add_crews(std::vector<Crew>& crews, BySpeed pool, std::size_t nodes, double least_part) {
  const double step = 1 - (1 - least_part) / 4;
  double next_top = pool.front()->speed;
  std::size_t covered = 0;
  for (std::size_t first = 0, end = 0; first < pool.size(); ++first) {
    const double top = pool[first]->speed;
    while (end < pool.size() && pool[end]->speed >= least_part * top) ++end;
    if (top > next_top || end - first < nodes || end == covered) continue;
    crews.push_back(in_order(pool.subspan(first, end - first)));
    covered = end;
    next_top = step * top;
  }
}

BySpeed most_alike(BySpeed pool, std::size_t nodes) {
  BySpeed best = pool.first(nodes);
  for (std::size_t first = 1; first + nodes <= pool.size(); ++first) {
    const BySpeed some = pool.subspan(first, nodes);
    if (slowest_part(some) > slowest_part(best)) best = some;
  }
  return best;
}

}  // namespace

std::vector<Crew> crews_of(Crew candidates, int nodes, const Hosts& hosts, int tolerance) {
  std::vector<Crew> crews;
  if (std::ssize(candidates) < nodes) return crews;
  if (nodes == 1) {
    crews.push_back(std::move(candidates));
    return crews;
  }
  const auto count = static_cast<std::size_t>(nodes);
  std::vector<Crew> pools;
  const auto pool_of = [&](const Candidate* it) -> auto& { return hosts.at(it->node).pool.name; };
  for (const Candidate* candidate : candidates) {
    const auto own = std::ranges::find_if(
        pools, [&](const Crew& pool) { return same_name(pool_of(pool[0]), pool_of(candidate)); });
    (own == pools.end() ? pools.emplace_back() : *own).push_back(candidate);
  }
  std::erase_if(pools, [&](const Crew& pool) { return pool.size() < count; });
  for (Crew& pool : pools) {
    std::ranges::stable_sort(pool, std::greater{}, &Candidate::speed);
    add_crews(crews, pool, count, 1 - tolerance / 100.0);
  }
  if (!crews.empty()) return crews;
  for (const Crew& pool : pools) crews.push_back(in_order(most_alike(pool, count)));
  return crews;
}

}  // namespace sheaf::sched
