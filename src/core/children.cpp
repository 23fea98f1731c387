#include "core/children.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/control.h"
#include "core/offspring.h"
#include "model/workflow.h"

namespace sheaf::core {
namespace {

const Job* parent_of(const Turn& turn, const Terms& terms) {
  return terms.parent ? turn.state.find(terms.parent->job) : nullptr;
}

const Job* workflow_of(const Turn& turn, const Job* job) {
  return job != nullptr && job->terms.step ? turn.state.find(job->terms.step->workflow) : nullptr;
}

}  // namespace

Result<Terms> as_child(const Turn& turn, Terms terms, bool is_workflow) {
  if (!terms.parent) return terms;
  const Job* parent = parent_of(turn, terms);
  if (parent == nullptr || parent->record.cancelled)
    return fail(ErrorCode::conflict, "the job that submits it is being cancelled");
  const Terms& its = parent->terms;
  Request& request = terms.request;
  // Whoever owns the parent's node could otherwise run programs under its user's account.
  if (its.request.portable && !request.portable)
    return fail(ErrorCode::forbidden, "the children of a portable job must be portable too");
  if (!its.request.sites.sealed_to.empty() || !request.sites.sealed_to.empty())
    return fail(ErrorCode::forbidden, "a sealed job can neither have children nor be one");
  if (request.interactive) return invalid("a job's child cannot be interactive");
  if (const Job* workflow = workflow_of(turn, parent)) {
    if (is_workflow) return invalid("the child of a step cannot be a workflow");
    if (terms.any_dependency)
      return invalid("the dependencies of a step's child cannot be a choice");
    if (workflow->record.steps.size() >= kMaxSteps)
      return invalid(
          fmt::format("workflow {} has the {} steps that one can", raw(workflow->id()), kMaxSteps),
          "one child can be a sweep of any size");
  }
  if (terms.account.empty()) terms.account = its.account;
  if (request.pools.empty()) request.pools = its.request.pools;
  if (request.sites.only.empty())
    request.sites.only = its.slot ? its.own_sites : its.request.sites.only;
  if (request.sites.never.empty()) request.sites.never = its.request.sites.never;
  return terms;
}

void seat_child(const Turn& turn, Terms& terms, std::shared_ptr<const Submission>& content) {
  const Job* parent = parent_of(turn, terms);
  const Job* workflow = workflow_of(turn, parent);
  if (workflow == nullptr) return;
  const std::string name = parent->terms.step.value_or(Step{}).name;
  Step step{.name = fmt::format("{}/{}", split(name, '/').front(),
                                folder_of_child(JobId{raw(turn.state.counters.job) + 1})),
            .workflow = workflow->id()};
  for (const StepRecord& other : workflow->record.steps) {
    if (std::ranges::count(terms.dependencies, Dependency{DependencyKind::afterok, {other.job}}) >
        0)
      step.after.push_back({.name = other.name, .job = other.job});
  }
  terms.step = std::move(step);
  link_offspring(turn, terms);
  auto seated = std::make_shared<Submission>(*content);
  seated->terms.step = terms.step;
  content = std::move(seated);
}

void announce_child(Turn& turn, const Job& child) {
  if (!child.terms.parent) return;
  Job& parent = turn.state.jobs.at(child.terms.parent->job);
  ++parent.record.children;
  turn.touch(parent);
  list_as_step(turn, child);
}

Result<Reply> claim_child(Turn& turn, Control input) {
  const JobId id = input.target.job;
  for (StoredJob& job : input.history) {
    if (job.record.id == id) job.terms.parent = input.claimant;
  }
  turn.consult(input.history);
  const Job* child = turn.find(id);
  if (child == nullptr) return fail(ErrorCode::not_found, "there is no such job");
  Terms terms = child->terms;
  terms.parent = input.claimant;
  if (Job* live = turn.state.find(id)) {
    turn.set_terms(*live, std::move(terms));
  } else {
    turn.store(TermsRecord{id, std::move(terms)});
  }
  // The children of a step that has been dropped went with it, and only it can bring them back.
  if (list_as_step(turn, *child) && child->record.children > 0) {
    input.options.rerun = Rerun::all;
  } else if (child->ended() && child->record.standing.state != State::completed) {
    input.options.rerun = Rerun::unfinished;
    input.options.states = {State::failed, State::cancelled};
  } else {
    return Reply{id};
  }
  // If it may not run again, its parent finds it as it has ended.
  return control(turn, input).value_or(Reply{id});
}

}  // namespace sheaf::core
