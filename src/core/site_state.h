// site_state.h: all that the core knows. Ended jobs leave it once they are stored.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "core/job.h"
#include "model/records.h"
#include "sched/backlog.h"
#include "sched/host.h"

namespace sheaf::core {

struct SiteState {
  Counters counters;
  std::map<JobId, Job> jobs;
  std::map<AttemptId, AttemptRecord> attempts;  // Those with no outcome yet.
  std::map<NodeId, std::string> incarnations;
  sched::Hosts hosts;
  bool stopping = false;  // Starts nothing more.

  // The rest is derived, so that no input has to search the jobs.
  sched::Backlog backlog;
  std::set<std::pair<JobId, JobId>> dependants;       // (parent, child): told of its start and end.
  std::set<std::pair<JobId, JobId>> followers;        // (parent, child): told of each of its tasks.
  std::set<std::pair<Instant, JobId>> alarms;         // Begin times that have not come.
  std::set<std::pair<std::size_t, JobId>> namesakes;  // By a hash of user and name.

  [[nodiscard]] const Job* find(JobId id) const;
  [[nodiscard]] Job* find(JobId id);

  // The attempt of a task that is running or suspended. None for a whole array.
  [[nodiscard]] const AttemptRecord* attempt_of(const TaskRef& ref) const;
  [[nodiscard]] std::set<JobId> active_jobs() const;
};

}  // namespace sheaf::core
