// story_rows.cpp: the Storyteller's list of tasks.

#include <map>

#include "core/job.h"
#include "site/stories.h"

namespace sheaf::site {
namespace {

// Each page reads the whole of an array that it touches, so pages are longer than the usual.
constexpr std::int64_t kRowsOnAPage = 5 * kPageSize;

TaskRow common_part(const StoredJob& job, const Program& program) {
  TaskRow row;
  row.number = job.record.id;
  row.uid = job.record.user.uid;
  row.account = job.terms.account;
  row.throttle = job.terms.throttle;
  row.requeue = job.terms.requeue;
  row.dependencies = job.record.blockers;
  row.comment = program.comment;
  row.directory = directory_of(program, job.record.id);
  row.command = program.arguments;
  if (!program.interpreter.empty()) row.command.insert(row.command.begin(), program.script_name);
  return row;
}

}  // namespace

TaskPage Storyteller::page(const TaskQuery& query) {
  TaskPage page;
  const std::map<JobId, IndexSet> jobs = jobs_for(query);
  for (const auto& [id, wanted] : jobs) {
    if (query.from && id < query.from->job) continue;
    if (std::ssize(page.rows) >= kRowsOnAPage) page.next = {id};
    if (!page.next) add_rows(page, id, wanted, query);
    if (page.next) return page;
  }
  if (query.jobs.empty() && std::ssize(jobs) == kPageSize)
    page.next = {JobId{raw(jobs.rbegin()->first) + 1}};
  return page;
}

std::map<JobId, IndexSet> Storyteller::jobs_for(const TaskQuery& query) {
  std::map<JobId, IndexSet> jobs;
  if (query.jobs.empty()) {
    const std::uint64_t first = query.from ? raw(query.from->job) : 0;
    for (const StoredJob& job : reader_.jobs({.with_ended = query.since.has_value(),
                                              .user = query.user,
                                              .name = query.name,
                                              .after = JobId{first > 0 ? first - 1 : 0},
                                              .limit = kPageSize,
                                              .ended_since = query.since})) {
      jobs[job.record.id];
    }
  }
  for (const TaskRef& given : query.jobs) {
    const Result<Subject> subject = find(given);
    if (!subject) continue;
    const TaskRef& ref = subject->ref;
    const auto [entry, is_new] = jobs.try_emplace(ref.job);
    if (!ref.task) entry->second = {};
    if (ref.task && (is_new || !entry->second.empty())) entry->second.insert(*ref.task);
  }
  return jobs;
}

void Storyteller::add_rows(TaskPage& page, JobId id, const IndexSet& wanted,
                           const TaskQuery& query) {
  const StoredJob job = reader_.whole_job(id);
  // Other systems have nothing like a workflow, and its steps are listed.
  if (!job.record.steps.empty() && query.jobs.empty()) return;
  const bool shows_program =
      actor_.may_touch(job.record.user) && job.record.standing.reason != Reason::damaged_record;
  const TaskRow common = common_part(job, shows_program ? reader_.program(id) : Program{});
  const auto add = [&](std::optional<TaskIndex> task, JobId number, const IndexSet* group) {
    TaskRow row = common;
    static_cast<JobView&>(row) = view(job, task);
    if (has_ended(row.state) && (!query.since || (row.end_time && row.end_time < query.since)))
      return;
    row.number = number;
    if (group != nullptr) row.indices = *group;
    if (has_ended(row.state) && shows_program) {
      const auto attempts = reader_.attempts(id, task.value_or(0));
      if (!attempts.empty()) row.usage = attempts.back().outcome.value_or(Outcome{}).usage;
    }
    page.rows.push_back(std::move(row));
  };
  if (!job.terms.array) return add(std::nullopt, id, nullptr);

  const std::optional<TaskIndex> resume =
      query.from && query.from->job == id ? query.from->task : std::nullopt;
  const auto is_single = [&](const TaskRecord& task) { return !is_waiting(task.standing.state); };
  if (!resume) {
    const core::Job whole(job);
    for (const State state : {State::pending, State::held, State::failed, State::cancelled}) {
      IndexSet group = wanted.empty() ? whole.tasks(state) : whole.among(wanted, {state});
      for (const TaskRecord& task : job.tasks) {
        if (task.standing.state == state && is_single(task)) group.erase(task.index);
      }
      if (!group.empty()) add(group.front(), id, &group);
    }
  }
  for (const TaskRecord& task : job.tasks) {
    const bool is_wanted = wanted.empty() || wanted.contains(task.index);
    if (!is_wanted || task.index < resume || (!query.since && has_ended(task.standing.state)))
      continue;
    // One that has gone back to wait since the groups were listed is in none of them.
    if (!is_single(task) && !resume) continue;
    if (std::ssize(page.rows) >= kRowsOnAPage) {
      page.next = {id, task.index};
      return;
    }
    add(task.index, task.number, nullptr);
  }
}

}  // namespace sheaf::site
