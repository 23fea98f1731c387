#include "sched/patience.h"

#include <algorithm>
#include <map>

namespace sheaf::sched {
namespace {

constexpr int kMostDoublings = 16;

bool waits_its_turn(const Line& line, const Quotas& quotas) {
  const Verdict& verdict = line.shape->verdict;
  if (line.tasks_left == 0 || line.profile->slot) return false;
  if (verdict.draw) return verdict.draw->amount <= quotas[verdict.draw->quota].most;
  return verdict.reason == Reason::resources || verdict.reason == Reason::priority ||
         verdict.reason == Reason::reservation;
}

}  // namespace

bool may_collect(const Line& line, Instant opening, const Policy& policy, Instant now,
                 Decisions& decisions) {
  if (policy.discipline != Discipline::balanced) return true;
  Collecting& collecting = line.shape->collecting;
  if (collecting.job != line.job->first) collecting = {line.job->first, now};
  const Duration rest = Duration{policy.reservation_timeout} / 4;
  const Instant lapse = collecting.since + policy.reservation_timeout *
                                               (1 << std::min(collecting.lapses, kMostDoublings));
  const bool can_lapse = line.request().cpus() > 1 && opening > std::max(now, lapse) + rest;
  if (can_lapse && lapse <= now) collecting = {collecting.job, now + rest, collecting.lapses + 1};
  if (collecting.since > now) {
    decisions.wake_by(collecting.since);
    return false;
  }
  if (can_lapse) decisions.wake_by(lapse);
  collecting.promise = std::min(collecting.promise, opening);
  return true;
}

void note_overtaking(Books& books, std::span<const Line> lines, const Decisions& decisions,
                     Instant now) {
  if (!books.policy().shares_fairly() && !books.rules().favours_any()) return;
  if (decisions.placements.empty()) return;
  std::map<std::size_t, const Line*> oldest;
  for (const Line& line : lines) {
    if (!waits_its_turn(line, books.quotas())) continue;
    const Line*& known = oldest.try_emplace(line.party->person, &line).first->second;
    if (line.job->first < known->job->first) known = &line;
  }
  const JobId youngest = std::ranges::max(decisions.placements, {}, &Placement::job).job;
  for (const auto& [id, line] : oldest) {
    Person& person = books.person_of(line->party_id);
    const JobId job = line->job->first;
    const bool served = person.habits.running_since(kind_of(line->request(), 0)).has_value();
    if (std::exchange(person.oldest, job) != job || served) person.overtaken.reset();
    if (!served && youngest > job && !person.overtaken) person.overtaken = now;
  }
}

}  // namespace sheaf::sched
