// turn.h: the work of one input. Every change to a job goes through here, so that memory, the
// store and the scheduler's backlog cannot disagree.
#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/step.h"

namespace sheaf::core {

class Turn {
 public:
  SiteState& state;
  const Instant now;

  Turn(SiteState& site, Instant time) : state(site), now(time), counters_before_(site.counters) {}

  // Lets find() see ended jobs.
  void consult(const History& history);
  [[nodiscard]] const Job* find(JobId id) const;

  Job& adopt(const StoredJob& stored);
  void set_terms(Job& job, Terms terms);
  void move_tasks(Job& job, const IndexSet& which, const Standing& to);
  // To pending, or to held if the whole job is.
  void send_back(Job& job, const IndexSet& which);

  // The task moves on, so its latest attempt, if that is missing or queued, no longer counts.
  void forsake(const TaskRecord& task);

  void set_node(NodeRecord node);
  void remove_node(NodeId node);  // It must hold nothing.

  // The job's record has changed: finish() stores it, and tells whatever waits for it.
  void touch(const Job& job) { touched_.insert(job.id()); }
  void first_starts(const Job& job) { first_starts_.insert(job.id()); }
  // For a job whose end is known better than by the time of this input.
  void ends_at(Job& job, Instant time);

  void log(const TaskRef& about, std::string_view kind, std::string message,
           std::optional<Instant> time = {});
  template <class Record>
  void store(Record&& record) {
    // Records are large, and most inputs change a few.
    if (effects_.changes.empty()) effects_.changes.reserve(kUsualChanges);
    effects_.changes.emplace_back(std::forward<Record>(record));
  }
  void send(Message message);
  // Does nothing unless the peer is connected: its next Hello brings out whatever is still owed.
  void tell(NodeId peer, peer::Message message);

  // Follows the consequences through, however long the chain of dependants.
  void settle();
  [[nodiscard]] Effects finish(Result<Reply> reply);

  // The number of the job's tasks that could start now, here or elsewhere.
  [[nodiscard]] std::int64_t ready_tasks(const Job& job) const;
  // Gives that to the scheduler, unless the broker is to look first.
  void update_backlog(Job& job);

 private:
  static constexpr std::size_t kUsualChanges = 8;

  struct TaskNews {
    JobId job;
    IndexSet tasks;
  };

  [[nodiscard]] bool must_wait(const Job& job) const;
  void conclude(Job& job);
  void count_submitted(Job& job, std::int64_t tasks);

  Counters counters_before_;
  Effects effects_;
  std::map<JobId, Job> history_;
  std::set<JobId> touched_;
  std::set<JobId> changed_;
  std::set<JobId> first_starts_;
  std::set<JobId> heirs_;
  std::map<JobId, Instant> end_times_;
  std::list<TaskNews> task_news_;
};

}  // namespace sheaf::core
