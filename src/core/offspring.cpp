#include "core/offspring.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/dependencies.h"

namespace sheaf::core {
namespace {

Job* live_workflow(Turn& turn, const Job& step) {
  return step.terms.step ? turn.state.find(step.terms.step->workflow) : nullptr;
}

JobId parent_of(const StepRecord& entry) { return entry.parent.value_or(Parentage{}).job; }

// The workflow learns of a change only when the turn settles.
bool has_completed(const Turn& turn, const StepRecord& entry) {
  const Job* live = turn.state.find(entry.job);
  return live == nullptr ? entry.state == State::completed
                         : live->tasks(State::completed).size() == live->record.tasks.total;
}

Dependency wait_for(JobId job) { return {DependencyKind::afterok, {job}}; }

}  // namespace

bool list_as_step(Turn& turn, const Job& child) {
  Job* workflow = live_workflow(turn, child);
  if (workflow == nullptr || !child.terms.step || !child.terms.parent) return false;
  turn.touch(*workflow);
  std::vector<StepRecord>& steps = workflow->record.steps;
  if (const auto it = std::ranges::find(steps, child.id(), &StepRecord::job); it != steps.end()) {
    it->parent = child.terms.parent;
    it->is_unclaimed = false;
    return false;
  }
  // Behind its parent's other descendants, it comes after all that it needs and before its heirs.
  std::set family{child.terms.parent->job};
  auto place = std::ranges::find(steps, child.terms.parent->job, &StepRecord::job);
  if (place != steps.end()) ++place;
  for (; place != steps.end() && family.contains(parent_of(*place)); ++place)
    family.insert(place->job);
  steps.insert(
      place, {child.terms.step->name, child.id(), child.record.standing.state, child.terms.parent});
  return true;
}

void unclaim_children(Turn& turn, const Job& parent, TaskIndex task) {
  Job* workflow = live_workflow(turn, parent);
  // One that resumes from a checkpoint does not repeat what it did before that.
  if (workflow == nullptr || parent.record.children == 0 || parent.terms.request.checkpoint) return;
  for (StepRecord& entry : workflow->record.steps) {
    if (entry.parent && entry.parent->job == parent.id() && entry.parent->task == task)
      entry.is_unclaimed = true;
  }
  turn.touch(*workflow);
}

void settle_children(Turn& turn, const Job& parent) {
  Job* workflow = live_workflow(turn, parent);
  if (workflow == nullptr || parent.record.children == 0) return;
  std::vector<StepRecord>& steps = workflow->record.steps;
  std::set<JobId> dropped;
  for (const StepRecord& entry : steps) {
    const JobId elder = parent_of(entry);
    if (dropped.contains(elder) || (elder == parent.id() && entry.is_unclaimed))
      dropped.insert(entry.job);
  }
  std::erase_if(steps, [&](const StepRecord& it) { return dropped.contains(it.job); });
  turn.touch(*workflow);

  for (const StepRecord& entry : steps) {
    Job* heir = turn.state.find(entry.job);
    if (heir == nullptr || std::ranges::count(heir->record.blockers, wait_for(parent.id())) == 0)
      continue;
    Terms terms = heir->terms;
    if (!link_offspring(turn, terms)) continue;
    // Those that it has named may have left memory since they were met.
    std::vector<Dependency> blockers = heir->record.blockers;
    std::erase_if(blockers, [&](const Dependency& it) { return dropped.contains(it.on.job); });
    for (const Dependency& wait : terms.dependencies) {
      if (std::ranges::count(heir->terms.dependencies, wait) == 0) blockers.push_back(wait);
    }
    turn.set_terms(*heir, std::move(terms));
    set_blockers(turn.state, *heir, std::move(blockers));
  }
}

bool link_offspring(const Turn& turn, Terms& terms) {
  const Job* workflow = terms.step ? turn.find(terms.step->workflow) : nullptr;
  if (workflow == nullptr || !terms.step) return false;
  std::vector<Forerunner>& after = terms.step->after;
  for (const Forerunner& other : after) {
    if (other.is_implied) std::erase(terms.dependencies, wait_for(other.job));
  }
  bool changed = std::erase_if(after, [](const Forerunner& it) { return it.is_implied; }) > 0;

  std::map<JobId, bool> named;  // Each with whether it gives input.
  for (const Forerunner& other : after) named.emplace(other.job, other.gives_input);
  // A child would otherwise wait for itself.
  if (terms.parent) named.erase(terms.parent->job);
  std::map<JobId, bool> completed;
  for (const StepRecord& entry : workflow->record.steps) {
    const auto own = named.find(entry.job);
    const auto elder = completed.find(parent_of(entry));
    if (own == named.end() && elder == completed.end()) continue;
    const bool gives_input = own != named.end() ? own->second : elder->second;
    const bool is_done = has_completed(turn, entry);
    if (is_done) completed.emplace(entry.job, gives_input);
    if (own != named.end()) continue;
    after.push_back({entry.name, gives_input, entry.job, true});
    if (!is_done) terms.dependencies.push_back(wait_for(entry.job));
    changed = true;
  }
  return changed;
}

}  // namespace sheaf::core
