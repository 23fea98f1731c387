#include "site/stories.h"

#include <algorithm>
#include <map>

#include "base/enum.h"
#include "core/control.h"
#include "core/job.h"
#include "formats/paths.h"
#include "site/briefing.h"

namespace sheaf::site {
namespace {

constexpr std::size_t kInputsShown = 10;
// Few, because the rest of a read is wasted where it runs into tasks that are to be skipped.
constexpr std::int64_t kTasksPerRead = 32;

AttemptView view_of(const AttemptRecord& attempt, const std::string& own_site) {
  AttemptView view{.number = attempt.number,
                   .site = attempt.site.empty() ? own_site : attempt.site,
                   .nodes = attempt.nodes,
                   .request = attempt.request,
                   .gpu_ids = attempt.gpu_ids,
                   .start_time = attempt.start_time,
                   .offer = attempt.offer};
  if (attempt.resumption != Resumption{}) view.resumed_after = attempt.resumption.spent;
  view.saved = attempt.saved;
  if (!attempt.engine.empty()) view.engine = attempt.engine;
  if (attempt.lodging && !attempt.lodging->id.empty()) {
    (attempt.passage ? view.site_job : view.engine_job) = attempt.lodging->id;
  }
  if (const auto& outcome = attempt.outcome) {
    view.end_time = outcome->end_time;
    view.reason = outcome->reason;
    if (!outcome->message.empty()) view.message = outcome->message;
    view.exit_code = outcome->exit_code;
    view.usage = outcome->usage;
    view.actual = attempt.actual;
    if (!outcome->results.empty()) {
      view.results = outcome->delivered ? ResultsPlace::directory : ResultsPlace::site;
    }
  } else if (!attempt.is_current()) {
    view.reason = Reason::lost;
    view.message = attempt.passage ? "given up while its site could not be reached"
                                   : "given up while its node was down";
  }
  return view;
}

void hide_file_names(JobView& view) {
  if (view.reason == Reason::launch_failed || view.reason == Reason::stage_in) {
    view.message = "it could not be started";
  } else if (view.request.portable && view.state == State::failed && view.reason) {
    // Any end may have a complaint about its results added.
    view.message = view.reason == Reason::stage_out ? "its results could not all be brought back"
                                                    : std::string(name_of(*view.reason));
  }
}

}  // namespace

Result<Storyteller::Subject> Storyteller::find(const TaskRef& given) {
  const auto ref = reader_.resolve(given);
  if (!ref) return core::no_such_job(given);
  StoredJob job = reader_.job(ref->job);
  if (ref->task && !(job.terms.array && job.terms.array->contains(*ref->task))) {
    return core::no_such_job(given);
  }
  return Subject{*ref, std::move(job)};
}

Result<std::vector<TaskGroup>> Storyteller::states(const TaskRef& ref) {
  const core::Job job(reader_.whole_job(SHEAF_TRY(find(ref)).ref.job));
  std::vector<TaskGroup> groups;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<State>>([&](auto state) {
    if (!job.tasks(state.value).empty()) groups.push_back({state.value, job.tasks(state.value)});
  });
  return groups;
}

std::vector<JobView> Storyteller::list(const store::JobFilter& filter) {
  std::vector<JobView> views;
  for (const StoredJob& job : reader_.jobs(filter)) views.push_back(view(job, std::nullopt));
  return views;
}

bool is_left_behind(store::Reader& reader, const StoredJob& child) {
  const State state = child.record.standing.state;
  const std::optional<Parentage>& parent = child.terms.parent;
  if (!parent || !has_ended(state) || state == State::completed) return false;
  const std::vector<AttemptRecord> attempts = reader.attempts(parent->job, parent->task);
  return !attempts.empty() && attempts.back().number > parent->attempt &&
         !reader.job(parent->job).terms.request.checkpoint;
}

std::vector<StoredJob> Storyteller::children(const TaskRef& parent, JobId after,
                                             std::int64_t limit) {
  std::vector<StoredJob> found;
  for (const JobId id : reader_.children(parent.job, after)) {
    if (std::ssize(found) == limit) break;
    StoredJob child = reader_.job(id);
    if (is_left_behind(reader_, child)) continue;
    if (!parent.task || parent.task == child.terms.parent.value_or(Parentage{}).task)
      found.push_back(std::move(child));
  }
  return found;
}

std::vector<JobView> Storyteller::list_children(const TaskRef& parent, JobId after,
                                                std::int64_t limit) {
  std::vector<JobView> views;
  for (const StoredJob& job : children(parent, after, limit))
    views.push_back(view(job, std::nullopt));
  return views;
}

Result<JobView> Storyteller::view(const TaskRef& ref) {
  Subject subject = SHEAF_TRY(find(ref));
  if (subject.ref.task) subject.job.ranges = reader_.ranges(subject.ref.job);
  return view(subject.job, subject.ref.task);
}

JobView Storyteller::view(const StoredJob& job, std::optional<TaskIndex> task) {
  JobView view = sheaf::view_of(job, site_);
  if (task) {
    view.id.task = task;
    view.tasks.reset();
    view.nodes.clear();
    view.engine.reset();
    view.site = site_;
    view.start_time = view.end_time = std::nullopt;
    set_standing(view, standing_of(job, *task));
    const auto attempts = reader_.attempts(job.record.id, *task);
    view.attempts = std::ssize(attempts);
    if (!attempts.empty() && !is_waiting(view.state)) {
      const AttemptRecord& latest = attempts.back();
      view.nodes = latest.nodes;
      if (!latest.engine.empty()) view.engine = latest.engine;
      if (!latest.site.empty()) view.site = latest.site;
      view.request = latest.request;
      view.start_time = latest.start_time;
      if (latest.outcome) view.end_time = latest.outcome->end_time;
    }
  }
  if (!actor_.may_touch(job.record.user)) hide_file_names(view);
  return view;
}

Standing Storyteller::standing_of(const StoredJob& job, TaskIndex task) {
  if (const auto record = reader_.task(job.record.id, task)) return record->standing;
  const auto range = std::find_if(job.ranges.rbegin(), job.ranges.rend(),
                                  [&](const RangeRecord& it) { return it.tasks.contains(task); });
  return range == job.ranges.rend() ? Standing{} : range->standing;
}

Result<JobDetail> Storyteller::detail(const TaskRef& given) {
  auto [ref, job] = SHEAF_TRY(find(given));
  if (ref.task) job.ranges = reader_.ranges(ref.job);
  if (!actor_.may_touch(job.record.user)) return JobDetail{view(job, ref.task)};

  const bool damaged = job.record.standing.reason == Reason::damaged_record;
  const Program program = damaged ? Program{} : reader_.program(ref.job);
  JobDetail detail = detail_of(view(job, ref.task), job.terms, program);
  if (damaged) detail.program.reset();
  for (Event& event : reader_.events(ref)) {
    // A task's story needs the job's submission and holds, but not the whole array's milestones.
    const bool milestone = event.kind == "started" || named<State>(event.kind) >= State::completed;
    if (ref.task && !event.task) {
      if (milestone) continue;
      // It may concern other tasks alone.
      if (event.kind != "submitted") event.message.insert(0, "in its array: ");
    }
    detail.events.push_back({event.time, std::move(event.kind), std::move(event.message)});
  }

  for (const StepRecord& entry : job.record.steps) {
    const StoredJob step = reader_.job(entry.job);
    detail.step_list.emplace_back(step_view_of(view(step, std::nullopt), step.terms)).step =
        entry.name;
  }
  if (job.record.children > 0) {
    for (const StoredJob& child : children(ref, {}, kPageSize)) {
      StepView& shown =
          detail.child_list.emplace_back(StepView{view(child, std::nullopt), child.terms.name});
      for (const Dependency& dependency : child.terms.dependencies) {
        if (dependency.kind != DependencyKind::singleton)
          shown.after.push_back(dependency.on.text());
      }
    }
  }
  if (job.terms.array && !ref.task) {
    detail.usage = reader_.overall_usage(ref.job);
    if (job.record.tasks.failed > 0) detail.failures = failures(job, program);
    return detail;
  }
  const TaskIndex task = ref.task.value_or(0);
  detail.input = input_of(ref.job, program, task);
  for (const AttemptRecord& attempt : reader_.attempts(ref.job, task)) {
    detail.group = attempt.group;
    detail.usage = detail.attempt_list.emplace_back(view_of(attempt, site_)).usage;
  }
  return detail;
}

std::vector<NamedValue> Storyteller::input_of(JobId job, const Program& program, TaskIndex task) {
  std::vector<NamedValue> values;
  if (program.columns.empty()) return values;
  SweepRow row = reader_.sweep_row(job, task);
  for (std::size_t i = 0; i < std::min(row.size(), program.columns.size()); ++i) {
    values.push_back({program.columns[i], std::move(row[i])});
  }
  return values;
}

std::vector<FailureGroup> Storyteller::failures(const StoredJob& job, const Program& program) {
  std::map<std::pair<std::optional<Reason>, std::optional<int>>, FailureGroup> by_cause;
  for (const TaskRecord& task : reader_.tasks(job.record.id, State::failed)) {
    const Standing& end = task.standing;
    FailureGroup& group = by_cause[{end.reason, end.exit_code}];
    if (group.tasks.empty()) group = {end.reason, end.exit_code, end.message};
    group.tasks.insert(task.index);
    ++group.count;
  }
  std::vector<FailureGroup> groups;
  for (auto& [cause, group] : by_cause) {
    if (!program.columns.empty()) add_inputs(group, job.record.id, program);
    groups.push_back(std::move(group));
  }
  std::ranges::stable_sort(groups, std::greater{}, &FailureGroup::count);
  return groups;
}

void Storyteller::add_inputs(FailureGroup& group, JobId job, const Program& program) {
  group.tasks.for_each([&](TaskIndex task) {
    const bool shown = group.inputs.size() < kInputsShown;
    if (!shown && group.common.empty()) return;
    std::vector<NamedValue> values = input_of(job, program, task);
    if (group.inputs.empty() && group.count > 1) group.common = values;
    std::erase_if(group.common,
                  [&](const NamedValue& it) { return std::ranges::count(values, it) == 0; });
    if (shown) group.inputs.push_back({task, std::move(values)});
  });
  // A value that every row has says nothing about these.
  std::erase_if(group.common, [&](const NamedValue& it) {
    const auto column = std::ranges::find(program.columns, it.name) - program.columns.begin();
    return !reader_.any_row_differs(job, static_cast<std::size_t>(column), it.value);
  });
}

IndexSet Storyteller::candidates(const Subject& subject, const TaskFilter& filter) {
  const auto& array = subject.job.terms.array;
  IndexSet rest = subject.ref.task ? IndexSet(*subject.ref.task) : array.value_or(IndexSet(0));
  if (filter.from > 0) rest.erase(IndexSet(0, filter.from - 1));
  rest.erase(filter.skip);
  return rest;
}

std::vector<TaskIndex> Storyteller::select(const Subject& subject, const TaskFilter& filter) {
  IndexSet rest = candidates(subject, filter);
  std::vector<TaskIndex> chosen;
  for (; !rest.empty() && std::ssize(chosen) < filter.limit; rest.erase(rest.front())) {
    const TaskIndex task = rest.front();
    if (filter.states.empty() ||
        std::ranges::count(filter.states, standing_of(subject.job, task).state) > 0) {
      chosen.push_back(task);
    }
  }
  return chosen;
}

Result<std::vector<JobView>> Storyteller::tasks(const TaskRef& ref, const TaskFilter& filter) {
  Subject subject = SHEAF_TRY(find(ref));
  subject.job.ranges = reader_.ranges(subject.ref.job);
  const bool is_array = subject.job.terms.array.has_value();
  std::vector<JobView> views;
  for (const TaskIndex task : select(subject, filter)) {
    views.push_back(view(subject.job, is_array ? std::optional(task) : std::nullopt));
  }
  return views;
}

Result<std::vector<LogFiles>> Storyteller::logs(const TaskRef& given, const TaskFilter& filter) {
  const Subject subject = SHEAF_TRY(find(given));
  const auto& [ref, job] = subject;
  if (!actor_.may_touch(job.record.user)) return core::not_yours(ref, job.record.user);
  const Briefing briefing = brief(reader_, ref.job);
  std::vector<LogFiles> files;
  for (IndexSet rest = candidates(subject, filter); !rest.empty();) {
    const auto started = reader_.started_tasks(ref.job, rest.front(), kTasksPerRead);
    if (started.empty()) break;
    for (const TaskRecord& task : started) {
      if (std::ssize(files) == filter.limit) return files;
      if (!rest.contains(task.index)) continue;
      const auto attempts = reader_.attempts(ref.job, task.index);
      if (attempts.empty()) continue;
      const Assignment latest = assignment_of(reader_, briefing, attempts.back(), site_);
      const Invocation& run = latest.invocation;
      const auto place = [&](const std::string& path) {
        return path.empty() ? path : path_from(latest.directory, path);
      };
      files.push_back({.id = {ref.job, job.terms.array ? std::optional(task.index) : std::nullopt},
                       .state = task.standing.state,
                       .start_time = attempts.front().start_time,
                       .attempt = attempts.back().number,
                       .output = place(run.output),
                       .error = place(run.error),
                       .portable = run.luggage.has_value(),
                       .resumed = !attempts.back().resumption.inputs.empty()});
    }
    rest.erase(IndexSet(0, started.back().index));
  }
  return files;
}

}  // namespace sheaf::site
