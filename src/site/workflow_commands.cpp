// workflow_commands.cpp: the part of Commands that takes a workflow.
#include <algorithm>

#include "base/posix.h"
#include "base/size.h"
#include "core/admission.h"
#include "site/commands.h"

namespace sheaf::site {

Result<void> Commands::submit_workflow(const Call& call) {
  auto given = SHEAF_TRY(call.body<Workflow>());
  given.key = key_for(call, given.key);
  for (Submission& step : given.steps) note_needs(step.terms.request, step.program);
  const auto workflow = std::make_shared<Workflow>(SHEAF_TRY(ordered(std::move(given))));
  for (Submission& step : workflow->steps) {
    SHEAF_TRY(bind_to_parent(call, step));
    step.terms.parent.reset();
    step.terms.peer.clear();
    step.program.origin.reset();
    step.terms.groups = call.actor.groups;
    step.terms.request.inputs_mib = 0;
  }
  if (workflow->dry_run) return enqueue_workflow(call, *workflow);
  secure_steps(call, workflow, 0, {});
  return {};
}

void Commands::secure_steps(const Call& call, const std::shared_ptr<Workflow>& workflow,
                            std::size_t at, std::vector<Storage::Secured> kept) {
  const Digest tree = workflow->steps[at].program.luggage.value_or(Luggage{}).inputs;
  with_inputs(call, call.actor.user, tree, "send them first",
              [this, call, workflow, at,
               kept = std::move(kept)](const Storage::Secured& inputs) mutable -> Result<void> {
                workflow->steps[at].terms.request.inputs_mib = to_mib(inputs.largest_part_bytes);
                kept.push_back(inputs);
                if (at + 1 < workflow->steps.size()) {
                  secure_steps(call, workflow, at + 1, std::move(kept));
                  return {};
                }
                SHEAF_TRY(enqueue_workflow(call, *workflow));
                driver_.keep_until_stored(kept);
                return {};
              });
}

Result<void> Commands::enqueue_workflow(const Call& call, Workflow& workflow) {
  if (!workflow.dry_run && SHEAF_TRY(answer_repeat(call, workflow.key, &Commands::submit_workflow)))
    return {};
  const auto head = std::make_shared<Submission>(head_of(workflow));
  SHEAF_TRY(bind_to_parent(call, *head));
  core::Submit input{.actor = call.actor, .submission = head};
  input.steps = std::move(workflow.steps);
  for (Submission& step : input.steps) SHEAF_TRY(resolve_dependencies(step.terms, input.history));
  const core::Reply reply = SHEAF_TRY(driver_.apply(input));
  const auto stored = [&](JobId id, const Terms& otherwise) {
    const core::Job* job = driver_.state().find(id);
    return job != nullptr ? StoredJob{job->record, job->terms}
                          : core::new_job(call.actor.user, otherwise, wall_clock());
  };
  const StoredJob whole = stored(reply.job, input.submission->terms);
  Receipt receipt{detail_of(view_of(whole, site_), whole.terms, input.submission->program),
                  reply.warnings};
  for (std::size_t at = 0; at < input.steps.size(); ++at) {
    const StoredJob step =
        stored(workflow.dry_run ? JobId{} : whole.record.steps.at(at).job, input.steps[at].terms);
    receipt.job.step_list.push_back(step_view_of(view_of(step, site_), step.terms));
  }
  if (workflow.dry_run) {
    call.answer<Receipt>(std::move(receipt));
  } else {
    acknowledge(call, workflow.key, std::move(receipt));
  }
  return {};
}

Result<void> Commands::recall_workflow(const StoredJob& job, core::History& history) {
  const auto recalled = [&](JobId id) -> Result<StoredJob> {
    SHEAF_TRY(recall(id, history));
    const auto found =
        std::ranges::find(history, id, [](const StoredJob& it) { return it.record.id; });
    return found == history.end() ? StoredJob{} : *found;
  };
  const StoredJob workflow = job.terms.step ? SHEAF_TRY(recalled(job.terms.step->workflow)) : job;
  for (const StepRecord& entry : workflow.record.steps) {
    const StoredJob step = SHEAF_TRY(recalled(entry.job));
    SHEAF_TRY(recall_dependencies(step.terms, history));
  }
  return {};
}

}  // namespace sheaf::site
