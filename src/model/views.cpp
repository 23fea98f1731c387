#include "model/views.h"

#include "model/workflow.h"

namespace sheaf {

JobView view_of(const StoredJob& job, const std::string& site) {
  const JobRecord& record = job.record;
  JobView view{.id = {record.id},
               .name = job.terms.name,
               .user = record.user.name,
               .queue = job.terms.queue,
               .attempts = record.attempts,
               .site = record.site.empty() ? site : record.site,
               .nodes = record.nodes,
               .request = job.terms.request,
               .submit_time = record.submit_time,
               .start_time = record.start_time,
               .end_time = record.end_time};
  if (!record.engine.empty()) view.engine = record.engine;
  if (!job.terms.reservation.empty()) view.reservation = job.terms.reservation;
  if (job.terms.array) view.tasks = record.tasks;
  if (job.terms.step) view.workflow = {job.terms.step->workflow};
  if (job.terms.parent) view.parent = {job.terms.parent->job};
  view.children = record.children;
  if (!record.steps.empty()) view.steps = counts_of(record.steps);
  set_standing(view, record.standing);
  return view;
}

void set_standing(JobView& view, const Standing& standing) {
  view.state = standing.state;
  view.reason = standing.reason;
  view.message = standing.message.empty() ? std::nullopt : std::optional(standing.message);
  view.exit_code = standing.exit_code;
}

JobDetail detail_of(JobView view, const Terms& terms, Program program) {
  JobDetail detail{std::move(view)};
  detail.account = terms.account;
  detail.project = terms.project;
  detail.array = terms.array;
  detail.throttle = terms.throttle;
  detail.retries = terms.retries;
  detail.dependencies = terms.dependencies;
  detail.begin_time = terms.begin;
  detail.mail = terms.mail;
  program.directory = directory_of(program, detail.id.job);
  program.has_own_folder = false;
  detail.program = std::move(program);
  return detail;
}

StepView step_view_of(JobView view, const Terms& terms) {
  const Step step = terms.step.value_or(Step{});
  StepView shown{std::move(view), step.name};
  for (const Forerunner& other : step.after) {
    shown.after.push_back(other.name);
    if (other.gives_input) shown.inputs.push_back(other.name);
  }
  return shown;
}

std::int64_t progress_of(const JobView& view) {
  return view.attempts + (view.tasks ? view.tasks->ended() : 0) +
         (view.steps ? view.steps->ended() : 0);
}

}  // namespace sheaf
