#include "sched/eviction.h"

#include <algorithm>

namespace sheaf::sched {
namespace {

struct Victim {
  AttemptId attempt{};
  Hold frees;
};

// Adds what the first few free to the room, until `enough`, then spares those that are not needed.
template <class Enough>
std::optional<std::vector<AttemptId>> choose(const std::vector<Victim>& victims, Room& room,
                                             const Enough& enough) {
  std::size_t taken = 0;
  for (; !enough(room); ++taken) {
    if (taken == victims.size()) return std::nullopt;
    room.give_back(victims[taken].frees);
  }
  std::vector<AttemptId> chosen;
  while (taken-- > 0) {
    room.take(victims[taken].frees);
    if (enough(room)) continue;
    room.give_back(victims[taken].frees);
    chosen.push_back(victims[taken].attempt);
  }
  return chosen;
}

}  // namespace

std::optional<Eviction> plan_eviction(Lot& lot, const Line& line, const Candidate& candidate,
                                      const Books& books, Instant now) {
  const Host& host = lot.host();
  const Request& request = line.request();
  const Reclaim how = preemption_on(host, line).how;
  if (how == Reclaim::next_slot) return std::nullopt;
  const Instant end = end_of(request, now);
  const Welcome welcome = line.welcome(candidate);
  if ((lot.first_before(end, welcome) != nullptr || lot.first_fence(line) != nullptr) &&
      !lot.timeline(line, welcome).least(now, end).fits(request)) {
    return std::nullopt;
  }

  // Those that have had their notice stay first, or their grace would begin again and again.
  std::vector<AttemptId> present = host.attempts();
  std::ranges::reverse(present);
  std::ranges::stable_partition(present, [&](AttemptId id) { return books.notices.contains(id); });
  std::erase_if(present, [&](AttemptId id) { return lot.is_leaving(id); });

  Room room = lot.room_to_come(line);
  std::vector<Victim> victims;
  for (const AttemptId id : present) {
    if (lot.means_against(id, line).requeue) victims.push_back({id, host.hold_of(id)});
  }
  auto to_requeue = choose(victims, room, [&](const Room& it) {
    return how == Reclaim::suspend ? it.fits_but_for_cpus(request) : it.fits(request);
  });
  if (!to_requeue) return std::nullopt;

  victims.clear();
  for (const AttemptId id : present) {
    if (!lot.means_against(id, line).suspend || std::ranges::count(*to_requeue, id) > 0) continue;
    victims.push_back({id, {.resources = {.cpus = host.hold_of(id).resources.cpus}}});
  }
  auto to_suspend = choose(victims, room, [&](const Room& it) { return it.fits(request); });
  if (!to_suspend) return std::nullopt;

  Eviction eviction{.to_suspend = *std::move(to_suspend), .to_requeue = *std::move(to_requeue)};
  Room soon = lot.room_unclaimed(line);
  for (const AttemptId id : eviction.to_suspend) {
    soon.give_back({.resources = {.cpus = host.hold_of(id).resources.cpus}});
  }
  soon.narrow_to(room);
  eviction.at_once = eviction.to_requeue.empty() && soon.fits(request);
  eviction.place = {&candidate, (eviction.at_once ? soon : room).hold_for(request, soon)};
  for (const AttemptId id : eviction.to_requeue) {
    const Tenant& tenant = books.tenants().at(id);
    if (books.notices.contains(id)) continue;
    // Never nothing, so that a node where all have had their notice is still preferred.
    eviction.work_lost += tenant.charge.weight * (1 + in_seconds(now - tenant.since));
  }
  return eviction;
}

const Eviction* EvictionPlans::on(Lots& lots, const Line& line, const Candidate& candidate,
                                  const Books& books, Instant now) {
  kept_.resize(lots.size());
  Lot& lot = lots[candidate.index];
  Kept& kept = kept_[candidate.index];
  if (kept.line != &line || kept.version != lot.version()) {
    kept = {&line, lot.version(), plan_eviction(lot, line, candidate, books, now)};
  }
  return kept.plan ? &*kept.plan : nullptr;
}

}  // namespace sheaf::sched
