#include "sim/owners.h"

#include <algorithm>
#include <cmath>

#include "sched/lending.h"
#include "sched/pace.h"
#include "sched/room.h"

namespace sheaf::sim {
namespace {

// The standard's distributions differ from one library to another.
Instant some_time_after(Instant time, std::optional<Seconds> mean, std::mt19937_64& chance) {
  if (!mean) return sched::kNoEnd;
  const double uniform = std::ldexp(static_cast<double>(chance() >> 11U), -53);
  return time + Seconds{1} + sched::scaled(*mean, -std::log1p(-uniform));
}

Spell next_visit(Instant after, const Habits& habits, std::mt19937_64& chance) {
  const Instant from = some_time_after(after, habits.between_visits, chance);
  return {from, some_time_after(from, habits.visit, chance)};
}

}  // namespace

Owners::Owners(const std::vector<Habits>& habits, const std::vector<NodeRecord>& nodes,
               Instant now) {
  for (const NodeRecord& node : nodes) {
    const auto own = std::ranges::find_if(habits, [&](const Habits& it) {
      return it.pool.empty() || same_name(it.pool, node.enrolment.pool);
    });
    if (own == habits.end()) continue;
    Owner owner{*own, std::mt19937_64(raw(node.id))};
    owner.visit = next_visit(now, *own, owner.chance);
    owner.loss = some_time_after(now, own->between_losses, owner.chance);
    owners_.emplace(node.id, std::move(owner));
    due_.emplace(now, node.id);
  }
}

std::vector<Owners::Deed> Owners::play(Instant now) {
  std::vector<Deed> deeds;
  while (next_deed() <= now) {
    const NodeId node = due_.extract(due_.begin()).value().second;
    deeds.push_back(act(node, owners_.at(node), now));
  }
  return deeds;
}

Owners::Deed Owners::act(NodeId node, Owner& owner, Instant now) {
  const Habits& habits = owner.habits;
  if (owner.spells.empty() || owner.spells.front().until <= now)
    owner.spells = sched::spells_of(habits.calendar, now);
  if (owner.visit.until <= now) owner.visit = next_visit(now, habits, owner.chance);
  const bool is_lost = owner.loss <= now;
  if (is_lost) owner.loss = some_time_after(now, habits.between_losses, owner.chance);

  const Spell hours = owner.spells.empty()
                          ? Spell{now, sched::kNoEnd}
                          : sched::spell_at(owner.spells, now).value_or(Spell{sched::kNoEnd});
  const bool is_in_hours = hours.from <= now;
  const bool is_there = owner.visit.from <= now;
  const Instant out_of_patience = owner.visit.from + habits.patience;
  Instant next = sched::kNoEnd;
  for (const Instant time : {hours.from, hours.until, owner.visit.from, out_of_patience,
                             owner.visit.until, owner.loss}) {
    if (time > now) next = std::min(next, time);
  }
  if (next < sched::kNoEnd) due_.emplace(next, node);

  Deed deed{node, {.is_lent = true}};
  if (!habits.hides_hours) deed.lending.spells = owner.spells;
  if (is_there || (habits.hides_hours && !is_in_hours)) deed.lending.closed = "its owner has it";
  deed.wish = is_lost                                  ? Wish::lose
              : !is_in_hours || out_of_patience <= now ? Wish::vacate
              : is_there                               ? Wish::freeze
                                                       : Wish::run;
  return deed;
}

}  // namespace sheaf::sim
