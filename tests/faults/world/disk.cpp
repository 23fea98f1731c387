#include "faults/world/disk.h"

#include <algorithm>

#include "base/overloaded.h"

namespace sheaf::faults {
namespace {

template <class Table, class Record, class Keep>
void copy_some(const Table& table, std::vector<Record>& records, Keep keep) {
  for (const auto& [key, record] : table) {
    if (keep(record)) records.push_back(record);
  }
}

}  // namespace

void Disk::commit(std::span<const Change> changes) {
  const Overloaded write{
      [&](const JobRecord& it) { jobs[it.id].record = it; },
      [&](const TermsRecord& it) { jobs[it.job].terms = it.terms; },
      [&](const JobContent& it) {
        if (const auto& origin = it.submission->program.origin) origins[it.job] = *origin;
      },
      [&](const RangeRecord& it) { jobs[it.job].ranges.push_back(it); },
      [&](const TaskRecord& it) {
        std::vector<TaskRecord>& tasks = jobs[it.job].tasks;
        const auto place = std::ranges::lower_bound(tasks, it.index, {}, &TaskRecord::index);
        place != tasks.end() && place->index == it.index ? void(*place = it)
                                                         : void(tasks.insert(place, it));
      },
      [&](const AttemptRecord& it) { attempts[it.id] = it; },
      [&](const AttemptWithdrawn& it) { attempts.erase(it.attempt); },
      [&](const NodeRecord& it) { nodes[it.id] = it; },
      [&](const PeerRecord& it) { peers[it.id] = it; },
      [&](const VisitRecord& it) {
        it.over ? void(visits.erase(it.job)) : void(visits[it.job] = it);
      },
      [&](const Counters& it) { counters = it; },
      [&](const ReservationRecord& it) { reservations[it.id] = it; },
      [&](const SlotRecord& it) {
        it.phase == SlotPhase::over ? void(slots.erase(it.key)) : void(slots[it.key] = it);
      },
      [&](const UsageRecord& it) { usage[{it.group, it.user}] = it; },
      [&](const RunRecord& it) { runs.push_back(it); },
      [&](const UseRecord& it) { uses.emplace(it.attempt, it); },
      [](const auto& /*never_read_back*/) {}};
  for (const Change& change : changes) std::visit(write, change);
}

Snapshot Disk::snapshot() const {
  Snapshot all{.counters = counters, .runs = runs};
  const auto any = [](const auto& /*record*/) { return true; };
  copy_some(jobs, all.jobs,
            [](const StoredJob& it) { return !has_ended(it.record.standing.state); });
  copy_some(attempts, all.attempts, [](const AttemptRecord& it) { return !it.outcome; });
  copy_some(reservations, all.reservations,
            [](const ReservationRecord& it) { return !has_ended(it.state); });
  copy_some(nodes, all.nodes, any);
  copy_some(peers, all.peers, any);
  copy_some(visits, all.visits, any);
  copy_some(slots, all.slots, any);
  copy_some(usage, all.usage, any);
  return all;
}

}  // namespace sheaf::faults
