#include "sched/crews.h"

#include <algorithm>
#include <span>

namespace sheaf::sched {
namespace {

using Band = std::span<const Candidate* const>;

double slowest_part(Band band) {
  return band.front()->speed > 0 ? 1.0 * band.back()->speed / band.front()->speed : 1;
}

// Candidates lie in one array, best first.
Crew in_order(Band band) {
  Crew crew(band.begin(), band.end());
  std::ranges::sort(crew);
  return crew;
}

// Bands that begin at nearly one speed are nearly the same, so few are kept, however many nodes.
void add_bands(std::vector<Crew>& crews, Band by_speed, std::size_t nodes, double least_part) {
  const double step = 1 - (1 - least_part) / 4;
  double next_top = by_speed.front()->speed;
  std::size_t covered = 0;
  for (std::size_t first = 0, end = 0; first < by_speed.size(); ++first) {
    const double top = by_speed[first]->speed;
    while (end < by_speed.size() && by_speed[end]->speed >= least_part * top) ++end;
    if (top > next_top || end - first < nodes || end == covered) continue;
    crews.push_back(in_order(by_speed.subspan(first, end - first)));
    covered = end;
    next_top = step * top;
  }
}

Band most_alike(Band by_speed, std::size_t nodes) {
  Band best = by_speed.first(nodes);
  for (std::size_t first = 1; first + nodes <= by_speed.size(); ++first) {
    const Band band = by_speed.subspan(first, nodes);
    if (slowest_part(band) > slowest_part(best)) best = band;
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
    add_bands(crews, pool, count, 1 - tolerance / 100.0);
  }
  if (!crews.empty()) return crews;
  for (const Crew& pool : pools) crews.push_back(in_order(most_alike(pool, count)));
  return crews;
}

}  // namespace sheaf::sched
