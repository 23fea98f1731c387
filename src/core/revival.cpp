#include "core/revival.h"

#include <algorithm>

namespace sheaf::core {
namespace {

// The latest failure that is left, or failing that a cancellation.
std::optional<Standing> setback_without(const Job& job, const StoredJob& stored,
                                        const IndexSet& again) {
  for (const State state : {State::failed, State::cancelled}) {
    IndexSet left = job.tasks(state);
    left.erase(again);
    if (left.empty()) continue;

    std::optional<Standing> found;
    for (const RangeRecord& range : stored.ranges) {
      const bool applies = range.standing.state == state && !left.intersection(range.tasks).empty();
      if (applies) found = range.standing;
    }
    AttemptId latest{};
    const auto consider = [&](const TaskRecord& task) {
      if (task.standing.state != state || !left.contains(task.index) || task.latest < latest)
        return;
      latest = task.latest;
      found = task.standing;
    };
    std::ranges::for_each(stored.tasks, consider);
    for (const auto& [index, task] : job.task_records) consider(task);
    return found;
  }
  return std::nullopt;
}

}  // namespace

Job& revive(Turn& turn, const History& history, JobId id, const IndexSet& again) {
  // A job that is not stored yet is all in memory.
  const StoredJob nothing;
  const auto found = std::ranges::find(history, id, [](const auto& it) { return it.record.id; });
  const StoredJob& stored = found == history.end() ? nothing : *found;
  Job& job = found == history.end() ? turn.state.jobs.at(id) : turn.adopt(stored);

  for (const TaskRecord& task : stored.tasks) {
    if (again.contains(task.index)) job.task_records.try_emplace(task.index, task);
  }
  for (auto& [index, task] : job.task_records) {
    if (!again.contains(index)) continue;
    task.retries_used = task.losses = 0;
    task.resumption.spent = {};  // It may have failed for want of time.
  }
  if (job.is_array()) job.record.setback = setback_without(job, stored, again);
  turn.touch(job);
  return job;
}

}  // namespace sheaf::core
