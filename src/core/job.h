// job.h: one job in memory, and the state of each of its tasks.
//
// A job that is no array is treated as an array of one, so that there is one set of rules.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "model/records.h"
#include "sched/backlog.h"

namespace sheaf::core {

class Job {
 public:
  JobRecord record;
  Terms terms;
  // Every task that has started and not ended, and those whose end is not stored yet.
  std::map<TaskIndex, TaskRecord> task_records;
  // The pending tasks whose counterparts have completed. Kept only while follows_tasks().
  IndexSet cleared;
  // The pending or held tasks that have an attempt in an engine's queue, or at a peer.
  IndexSet queued;
  // Its tasks that count against limits on submitted jobs, and whose those are.
  struct Tally {
    std::optional<sched::PartyId> party;
    std::int64_t tasks = 0;
  } tally;
  // The first node that it failed on, and whether it has on another too. See suspicion.h.
  std::string failed_on;
  bool fails_anywhere = false;
  std::optional<Instant> foretold;  // See foretell().
  bool is_inheriting = false;       // The shell has been asked to see to Terms::inherits.

  // Ended tasks' records are left out: only their states are needed.
  explicit Job(StoredJob stored);

  [[nodiscard]] JobId id() const { return record.id; }
  [[nodiscard]] bool is_array() const { return terms.array.has_value(); }
  [[nodiscard]] bool is_workflow() const { return !record.steps.empty(); }
  [[nodiscard]] bool is_visitor() const { return !terms.peer.empty(); }
  [[nodiscard]] bool ended() const { return has_ended(record.standing.state); }
  [[nodiscard]] sched::Profile profile(const Policy& policy) const;
  // Since when it has been free to start.
  [[nodiscard]] Instant ready_since() const;
  [[nodiscard]] bool follows_tasks() const;
  [[nodiscard]] TaskRef ref(TaskIndex task) const;

  [[nodiscard]] IndexSet all_tasks() const { return terms.array.value_or(IndexSet(0)); }
  [[nodiscard]] const IndexSet& tasks(State state) const { return by_state_.at(raw(state)); }
  [[nodiscard]] IndexSet among(const IndexSet& which, std::initializer_list<State> states) const;
  // Those that are pending or held.
  [[nodiscard]] IndexSet waiting_tasks() const;
  // Those that are staging, running or suspended.
  [[nodiscard]] IndexSet active_among(const IndexSet& which) const;
  [[nodiscard]] std::optional<State> state_of(TaskIndex task) const;
  // With those that an engine may start at any moment.
  [[nodiscard]] std::int64_t active_tasks() const;

  // The pending tasks that no task-by-task dependency keeps back, and that no engine has.
  [[nodiscard]] std::int64_t eligible_count() const;
  // One of `shunned` only if there is no other.
  [[nodiscard]] TaskIndex first_eligible(const IndexSet& shunned = {}) const;

  // Changes only the sets; Turn::move_tasks keeps the records and the store in step.
  void set_state(const IndexSet& which, State state);

  // Brings the record's counts, and an array's standing, in line with its tasks.
  void summarise();

 private:
  [[nodiscard]] const IndexSet& unblocked() const;
  [[nodiscard]] Standing array_standing() const;

  std::array<IndexSet, raw(State::cancelled) + 1> by_state_;
};

}  // namespace sheaf::core
