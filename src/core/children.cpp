#include "core/children.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/dependencies.h"
#include "model/workflow.h"

namespace sheaf::core {
namespace {

const Job* parent_of(const Turn& turn, const Terms& terms) {
  return terms.parent ? turn.state.find(terms.parent->job) : nullptr;
}

const Job* workflow_of(const Turn& turn, const Job* job) {
  return job != nullptr && job->terms.step ? turn.state.find(job->terms.step->workflow) : nullptr;
}

// Has a step that waits for the parent wait for the child too, and says whether it was one.
bool pass_on_wait(Turn& turn, Job& heir, JobId parent, const Job& child) {
  Terms terms = heir.terms;
  // The parent's own children would wait for their younger siblings.
  if (!terms.step || (terms.parent && terms.parent->job == parent)) return false;
  std::vector<Forerunner>& after = terms.step->after;
  const auto link = std::ranges::find(after, parent, &Forerunner::job);
  if (link == after.end()) return false;
  const Dependency wait{DependencyKind::afterok, {child.id()}};
  after.push_back({child.terms.step.value_or(Step{}).name, link->gives_input, child.id()});
  terms.dependencies.push_back(wait);
  turn.set_terms(heir, std::move(terms));
  if (!is_waiting(heir.record.standing.state)) return true;
  std::vector<Dependency> blockers = heir.record.blockers;
  blockers.push_back(wait);
  set_blockers(turn.state, heir, std::move(blockers));
  return true;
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
  auto seated = std::make_shared<Submission>(*content);
  seated->terms.step = terms.step = std::move(step);
  content = std::move(seated);
}

void announce_child(Turn& turn, const Job& child) {
  if (!child.terms.parent) return;
  Job& parent = turn.state.jobs.at(child.terms.parent->job);
  ++parent.record.children;
  turn.touch(parent);
  if (!child.terms.step) return;

  Job& workflow = turn.state.jobs.at(child.terms.step->workflow);
  std::vector<StepRecord>& steps = workflow.record.steps;
  // Each step comes after those that it needs.
  auto place = steps.end();
  for (auto at = steps.begin(); at != steps.end(); ++at) {
    Job* step = turn.state.find(at->job);
    if (step != nullptr && pass_on_wait(turn, *step, parent.id(), child))
      place = std::min(place, at);
  }
  steps.insert(place, {child.terms.step->name, child.id(), child.record.standing.state});
  turn.touch(workflow);
}

}  // namespace sheaf::core
