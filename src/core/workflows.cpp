#include "core/workflows.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/enum.h"
#include "base/text.h"
#include "core/admission.h"
#include "core/amendment.h"
#include "core/children.h"
#include "core/control.h"
#include "core/dependencies.h"
#include "core/offspring.h"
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
    std::vector<Error> own_warnings;
    // The workflow is the child, and its steps only inherit as one would.
    Terms asked = job.terms;
    asked.parent = input.submission->terms.parent;
    Result<Terms> terms = as_child(turn, std::move(asked), true).and_then([&](const Terms& it) {
      return admit(turn, input.actor, it, tasks, own_warnings);
    });
    if (!terms) return fail(of_step(step.name, terms.error()));
    terms->parent.reset();
    for (Error& warning : own_warnings) warnings.push_back(of_step(step.name, std::move(warning)));
    tasks += terms->array.value_or(IndexSet(0)).size();
    terms->step = step;
    all.push_back(*std::move(terms));
  }
  return all;
}

bool is_listed(const Turn& turn, const Job& step) {
  const Job* workflow = turn.find(step.terms.step.value_or(Step{}).workflow);
  return workflow != nullptr &&
         std::ranges::count(workflow->record.steps, step.id(), &StepRecord::job) > 0;
}

tl::unexpected<Error> nothing_to_do(const Control& input, const Job& workflow) {
  if (input.action != Action::requeue)
    return in_wrong_state(input.action, {workflow.id()}, workflow.record.standing.state);
  return fail(
      ErrorCode::conflict,
      fmt::format("cannot requeue job {}: none of its steps has failed", raw(workflow.id())),
      "--all reruns completed steps too");
}

Result<Reply> control_steps(Turn& turn, Control order, const Job& workflow) {
  std::vector<StepRecord> steps = workflow.record.steps;
  const bool cancels = order.action == Action::cancel;
  if (cancels && workflow.record.standing.state == State::cancelled) return Reply{workflow.id()};
  // Or the later ones would be cancelled for their dependencies, and not by the user.
  if (cancels) std::ranges::reverse(steps);
  if (cancels && !workflow.ended() && order.options.states.empty())
    turn.state.jobs.at(workflow.id()).record.cancelled = true;
  Reply reply{.job = workflow.id()};
  bool applies = false;
  for (const StepRecord& entry : steps) {
    const Job* step = turn.state.find(entry.job);
    if (step == nullptr || step->ended()) continue;
    order.target = {entry.job};
    const Result<Reply> done = control_alone(turn, order, *step);
    applies = applies || done;
    if (done) {
      reply.tasks += done->tasks;
    } else if (done.error().code != ErrorCode::conflict) {
      reply.warnings.push_back(of_step(entry.name, done.error()));
    }
  }
  if (applies) return reply;
  return reply.warnings.empty() ? nothing_to_do(order, workflow) : fail(reply.warnings.front());
}

// Runs some steps again, in their order, and sees to those that need them.
class Rerunner {
 public:
  Rerunner(Turn& turn, const Control& input, const Job& workflow)
      : turn_(turn), input_(input), workflow_(workflow), steps_(workflow.record.steps) {}

  Result<Reply> run() {
    if (is_whole()) SHEAF_TRY(check());
    for (const StepRecord& entry : steps_) {
      const Job* step = turn_.find(entry.job);
      if (step == nullptr) continue;
      const std::optional<Control> order = order_for(*step);
      const Result<Reply> done = order ? control_alone(turn_, *order, *step) : Reply{};
      if (!done && !is_whole()) return done;
      if (!done) reply_.warnings.push_back(of_step(entry.name, done.error()));
      if (done && done->tasks > 0) {
        reply_.tasks += done->tasks;
        reply_.state = done->state;
        reply_.warnings.insert(reply_.warnings.end(), done->warnings.begin(), done->warnings.end());
        renewed_.insert(entry.job);
      } else if (needs_renewed(*step) && !is_left_to_parent(*step)) {
        follow(entry.name, *step);
      }
    }
    return reply_;
  }

 private:
  [[nodiscard]] bool is_whole() const { return input_.target.job == workflow_.id(); }

  [[nodiscard]] std::optional<Control> order_for(const Job& step) const {
    if (!is_whole()) return step.id() == input_.target.job ? std::optional(input_) : std::nullopt;
    const TaskCounts& tasks = step.record.tasks;
    const bool is_all = input_.options.rerun == Rerun::all;
    if (!is_all && is_left_to_parent(step)) return std::nullopt;
    // One that is still being stopped will be cancelled in a moment.
    const bool is_stopping = step.record.cancelled && !step.ended();
    if (is_all ? tasks.pending + tasks.held == tasks.total
               : !is_stopping && tasks.failed + tasks.cancelled == 0)
      return std::nullopt;
    Control order = input_;
    order.target = {step.id()};
    order.options.states.clear();
    if (!is_all) order.options.rerun = Rerun::unfinished;
    if (!is_all && !is_stopping) order.options.states = {State::failed, State::cancelled};
    return order;
  }

  // A parent that runs again submits those children that it still wants.
  [[nodiscard]] bool is_left_to_parent(const Job& step) const {
    const Parentage origin = step.terms.parent.value_or(Parentage{});
    const Job* parent = turn_.find(origin.job);
    if (parent == nullptr || parent->terms.request.checkpoint) return false;
    const State state = parent->state_of(origin.task).value_or(State::completed);
    return state != State::completed && !is_active(state);
  }

  // Half of a rerun would leave later steps to run on old results.
  [[nodiscard]] Result<void> check() const {
    if (input_.options.amendment.name) return invalid("a workflow and its steps keep their names");
    bool has_any = false;
    for (const StepRecord& entry : steps_) {
      const Job* step = turn_.find(entry.job);
      if (step == nullptr || !order_for(*step)) continue;
      has_any = true;
      if (!step->terms.requeue && step->record.attempts > 0 && !input_.options.force) {
        return fail(ErrorCode::conflict,
                    fmt::format("step {} was submitted with --no-requeue", in_quotes(entry.name)),
                    "--force runs it again all the same");
      }
      const Result<Terms> terms =
          amend(turn_, *step, input_.options.amendment).and_then([&](const Terms& it) {
            return readmit(turn_, *step, it, 0);
          });
      if (!terms) return fail(of_step(entry.name, terms.error()));
    }
    if (!has_any) return nothing_to_do(input_, workflow_);
    return {};
  }

  [[nodiscard]] bool needs_renewed(const Job& step) const {
    return std::ranges::any_of(step.terms.step.value_or(Step{}).after,
                               [&](const Forerunner& it) { return renewed_.contains(it.job); });
  }

  void follow(const std::string& name, const Job& step) {
    const Standing& standing = step.record.standing;
    if (standing.state == State::cancelled && standing.reason == Reason::dependency) {
      order_.target = {step.id()};
      if (control_alone(turn_, order_, step)) renewed_.insert(step.id());
    } else if (is_waiting(standing.state)) {
      Job& live = turn_.state.jobs.at(step.id());
      reopen_step(turn_, input_.history, live);
      set_blockers(turn_.state, live, live.terms.dependencies);
      turn_.touch(live);
      reconsider(turn_, live, live.all_tasks());
    } else {
      reply_.warnings.push_back(
          {.message =
               fmt::format("step {} has had the earlier results; `sheaf requeue {}` runs it again",
                           in_quotes(name), raw(step.id()))});
    }
  }

  Turn& turn_;
  const Control& input_;
  const Job& workflow_;
  const std::vector<StepRecord> steps_;
  std::set<JobId> renewed_;
  Control order_{input_.actor, Action::requeue, {}, {}, input_.history};  // For those that follow.
  Reply reply_{.job = input_.target.job};
};

}  // namespace

Result<Reply> submit_workflow(Turn& turn, const Submit& input) {
  turn.consult(input.history);
  Reply reply;
  std::vector<Terms> steps = SHEAF_TRY(admit_steps(turn, input, reply.warnings));
  Terms whole = input.submission->terms;
  whole.queue = steps.front().queue;
  whole.groups = input.actor.groups;
  if (input.submission->dry_run) {
    reply.terms = std::make_shared<Terms>(std::move(whole));
    return reply;
  }

  Job& workflow =
      enqueue(turn, input.actor.user, std::move(whole), input.submission, std::ssize(steps));
  announce_child(turn, workflow);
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

Result<Reply> control_workflow(Turn& turn, const Control& input, const Job& target) {
  if (const std::optional<Step>& step = target.terms.step) {
    return is_listed(turn, target) ? Rerunner(turn, input, *turn.find(step->workflow)).run()
                                   : control_alone(turn, input, target);
  }
  const JobId id = target.id();
  if (input.action == Action::update) {
    return invalid(fmt::format("job {} is a workflow, which asks for nothing itself", raw(id)),
                   fmt::format("update one of the steps that `sheaf show {}` lists", raw(id)));
  }
  Reply reply = SHEAF_TRY(input.action == Action::requeue ? Rerunner(turn, input, target).run()
                                                          : control_steps(turn, input, target));
  if (Job* live = turn.state.find(id); live != nullptr && reply.tasks > 0) {
    turn.log({id}, name_of(input.action), "by " + input.actor.user.name);
    turn.touch(*live);
  }
  turn.settle();
  reply.state = turn.find(id)->record.standing.state;
  return reply;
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
  if (is_listed(turn, step)) revive(turn, history, place->workflow, {}).record.cancelled = false;
  Terms terms = step.terms;
  if (!link_offspring(turn, terms) && !place->takes_inputs()) return;
  terms.inherits = terms.inherits || place->takes_inputs();
  turn.set_terms(step, std::move(terms));
}

void restore_workflows(Turn& turn) {
  for (auto& [id, job] : turn.state.jobs.open()) {
    for (StepRecord& step : job.record.steps) {
      if (has_ended(step.state) || turn.state.find(step.job) != nullptr) continue;
      step.state = State::failed;
      turn.touch(job);
    }
  }
}

}  // namespace sheaf::core
