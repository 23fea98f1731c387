// site_state.h: all that the core knows. Ended jobs leave it once they are stored.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/allocation_state.h"
#include "core/grid_state.h"
#include "core/jobs.h"
#include "core/reservation_state.h"
#include "core/suspicion.h"
#include "core/timing.h"
#include "model/records.h"
#include "sched/board.h"

namespace sheaf::core {

// Gives out the id after the last. For the members of Counters.
template <class Id>
Id take_next(Id& last) {
  return last = Id{raw(last) + 1};
}

struct SiteState : sched::Board {
  Seconds node_timeout{60};  // See absence.h.
  Counters counters;
  Jobs jobs;
  std::map<AttemptId, AttemptRecord> attempts;  // Those with no outcome yet.
  bool stopping = false;                        // Starts nothing more.
  Grid grid;
  Reservations reservations;
  Allocations allocations;
  std::map<AttemptId, Roster> musters;  // What has been heard so far. See muster.h.
  Strikes strikes;

  // The rest is derived, so that no input has to search the jobs.
  // Each pair is a job, and one that depends on it.
  std::set<std::pair<JobId, JobId>> dependants;       // Told of its start and end.
  std::set<std::pair<JobId, JobId>> followers;        // Told of each of its tasks.
  std::set<std::pair<Instant, JobId>> alarms;         // Begin times that have not come.
  std::set<std::pair<std::size_t, JobId>> namesakes;  // By a hash of user and name.
  std::optional<Instant> next_review;      // When time alone may change what the scheduler decides.
  std::optional<Instant> queues_reviewed;  // Empty if not since the policy was set.
  Instant lodgers_reviewed{};
  std::optional<std::pair<bool, std::uint64_t>> watching;  // See watch_readings().
  bool is_settled = false;  // Nothing has happened since the last pass but talk with peers.

  void review_by(std::optional<Instant> time) {
    if (time) keep_earliest(next_review, *time);
  }

  [[nodiscard]] const Job* find(JobId id) const { return jobs.find(id); }
  [[nodiscard]] Job* find(JobId id) { return jobs.find(id); }
  // None for a node that has been removed.
  [[nodiscard]] const sched::Host* find(NodeId id) const;
  [[nodiscard]] sched::Host* find(NodeId id);
  [[nodiscard]] AttemptRecord* find(AttemptId id);
  // None unless that node, engine or peer is its lead, and so may speak for it.
  [[nodiscard]] AttemptRecord* led_by(NodeId lead, AttemptId id);

  // 0 if the site no longer has it.
  [[nodiscard]] NodeId engine_named(const std::string& name) const;
  // The attempt of a task that is staging, running or suspended. None for a whole array.
  [[nodiscard]] const AttemptRecord* attempt_of(const TaskRef& ref) const;
  [[nodiscard]] std::set<JobId> active_jobs() const;
  // How many of the site's tasks wait or run at the peer.
  [[nodiscard]] std::int64_t tasks_at(NodeId peer) const;

  // Whether the node, engine or peer that has it is in touch.
  [[nodiscard]] bool reaches(const AttemptRecord& attempt) const;

  // Whether the outcome of this attempt, or its results from this node, would count if it came now.
  [[nodiscard]] bool accepts_result(NodeId node, AttemptId attempt) const;
};

}  // namespace sheaf::core
