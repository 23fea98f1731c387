#include "core/workflows.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/enum.h"
#include "base/text.h"
#include "core/admission.h"
#include "core/control.h"
#include "core/revival.h"

namespace sheaf::core {
namespace {

Error of_step(const std::string& name, Error error) {
  error.field.clear();
  return located("step " + in_quotes(name), std::move(error));
}

Result<std::vector<Terms>> admit_steps(Turn& turn, const Submit& input,
                                       std::vector<Error>& warnings) {
  std::vector<Terms> all;
  std::int64_t tasks = 0;
  for (const Submission& job : input.steps) {
    const Step step = job.terms.step.value_or(Step{});
    std::vector<Error> doubts;
    Result<Terms> terms = admit(turn, input.actor, job.terms, tasks, doubts);
    if (!terms) return fail(of_step(step.name, terms.error()));
    for (Error& doubt : doubts) warnings.push_back(of_step(step.name, std::move(doubt)));
    tasks += terms->array.value_or(IndexSet(0)).size();
    terms->step = step;
    all.push_back(*std::move(terms));
  }
  return all;
}

Control for_steps(Control input) {
  ControlOptions& options = input.options;
  if (input.action == Action::requeue && options.rerun != Rerun::all) {
    // Those that were cancelled because another failed have to run too.
    options.rerun = Rerun::unfinished;
    if (options.states.empty()) options.states = {State::failed, State::cancelled};
  }
  return input;
}

}  // namespace

Result<Reply> submit_workflow(Turn& turn, const Submit& input) {
  turn.recall(input.history);
  Reply reply;
  std::vector<Terms> steps = SHEAF_TRY(admit_steps(turn, input, reply.warnings));
  Terms whole = input.submission->terms;
  whole.queue = steps.front().queue;
  whole.groups = input.actor.groups;
  if (input.submission->dry_run) {
    reply.terms = std::make_shared<Terms>(std::move(whole));
    return reply;
  }

  Job& workflow = enqueue(turn, input.actor.user, std::move(whole), input.submission);
  std::map<std::string, JobId> ids;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    Terms& terms = steps[at];
    Step step = terms.step.value_or(Step{});
    step.workflow = workflow.id();
    for (Forerunner& other : step.after) {
      other.job = ids.at(other.name);
      terms.dependencies.push_back({DependencyKind::afterok, {other.job}});
    }
    terms.inherits = terms.inherits || step.takes_inputs();
    auto content = std::make_shared<Submission>(input.steps[at]);
    content->key.clear();
    content->terms.step = terms.step = step;
    Job& job = enqueue(turn, input.actor.user, std::move(terms), std::move(content));
    ids[step.name] = job.id();
    workflow.record.steps.push_back({step.name, job.id(), job.record.standing.state});
    start_waiting(turn, job);
  }
  turn.settle();
  reply.job = workflow.id();
  return reply;
}

Result<Reply> control_workflow(Turn& turn, const Control& input, const Job& workflow) {
  const JobId id = workflow.id();
  const std::string name = fmt::format("job {}", raw(id));
  if (input.action == Action::update) {
    return invalid(name + " is a workflow, which asks for nothing itself",
                   fmt::format("update one of the steps that `sheaf show {}` lists", raw(id)));
  }
  std::vector<StepRecord> steps = workflow.record.steps;
  const State before = workflow.record.standing.state;
  // Or the later ones would be cancelled for their dependencies, and not by the user.
  if (input.action == Action::cancel) std::ranges::reverse(steps);
  if (Job* live = turn.state.find(id); live != nullptr && !live->ended() &&
                                       input.action == Action::cancel &&
                                       input.options.states.empty()) {
    live->record.cancelled = true;
    turn.touch(*live);
  }

  Reply reply{.job = id};
  std::optional<Error> refusal;
  Control order = for_steps(input);
  for (const StepRecord& step : steps) {
    if (has_ended(step.state) && input.action != Action::requeue) continue;
    order.target = {step.job};
    const Result<Reply> done = control(turn, order);
    if (done) {
      reply.tasks += done->tasks;
    } else if (done.error().code != ErrorCode::conflict ||
               (input.action == Action::requeue && has_ended(step.state))) {
      refusal = reply.warnings.emplace_back(of_step(step.name, done.error()));
    }
  }
  turn.settle();
  reply.state = turn.find(id)->record.standing.state;
  if (reply.tasks > 0) {
    turn.log({id}, name_of(input.action), "by " + input.actor.user.name);
    return reply;
  }
  if (refusal) return fail(*refusal);
  if (!has_ended(before) || (before == State::cancelled && input.action == Action::cancel))
    return reply;
  return fail(ErrorCode::conflict,
              fmt::format("cannot {} {}: it {} {}", name_of(input.action), name,
                          before == State::cancelled ? "was" : "has", name_of(before)),
              input.action == Action::requeue ? "--all reruns completed steps too" : "");
}

void tell_workflow(Turn& turn, const Job& step) {
  Job* workflow = step.terms.step ? turn.state.find(step.terms.step->workflow) : nullptr;
  if (workflow == nullptr) return;
  JobRecord& record = workflow->record;
  const auto entry = std::ranges::find(record.steps, step.id(), &StepRecord::job);
  const State state = step.record.standing.state;
  if (entry == record.steps.end() || std::exchange(entry->state, state) == state) return;
  if (has_ended(state))
    turn.log({record.id}, "step", fmt::format("{} {}", entry->name, name_of(state)));
  if (!record.start_time && step.record.start_time) {
    record.start_time = step.record.start_time;
    turn.first_starts(*workflow);
  }
  turn.touch(*workflow);
}

void reopen_step(Turn& turn, const History& history, Job& step) {
  const std::optional<Step> place = step.terms.step;
  if (!place) return;
  if (turn.find(place->workflow) != nullptr)
    revive(turn, history, place->workflow, {}).record.cancelled = false;
  if (!place->takes_inputs()) return;
  Terms terms = step.terms;
  terms.inherits = true;
  turn.set_terms(step, std::move(terms));
}

void restore_workflows(Turn& turn) {
  for (auto& [id, job] : turn.state.jobs) {
    for (StepRecord& step : job.record.steps) {
      if (has_ended(step.state) || turn.state.find(step.job) != nullptr) continue;
      step.state = State::failed;
      turn.touch(job);
    }
  }
}

}  // namespace sheaf::core
