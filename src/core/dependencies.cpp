#include "core/dependencies.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "model/words.h"

namespace sheaf::core {
namespace {

enum class Prospect : std::uint8_t { open, met, broken };

// A job that is neither in memory nor in the history was set aside as damaged, which is a failure.
State state_of(const Job* awaited, const TaskRef& ref) {
  if (awaited == nullptr) return State::failed;
  if (!ref.task) return awaited->record.standing.state;
  return awaited->state_of(*ref.task).value_or(State::failed);
}

Prospect judge(const Dependency& dependency, const Job* awaited) {
  const State state = state_of(awaited, dependency.on);
  if (dependency.kind == DependencyKind::after) {
    const bool has_run = awaited != nullptr && !dependency.on.task && awaited->record.attempts > 0;
    return has_run || !is_waiting(state) ? Prospect::met : Prospect::open;
  }
  if (!has_ended(state)) return Prospect::open;
  const bool completed = state == State::completed;
  if (dependency.kind == DependencyKind::afterok && !completed) return Prospect::broken;
  if (dependency.kind == DependencyKind::afternotok && completed) return Prospect::broken;
  return Prospect::met;
}

Standing never_met(const Dependency& dependency, const std::string& cause) {
  return {.state = State::cancelled,
          .reason = Reason::dependency,
          .message = fmt::format("{}, so {} can never be met", cause, in_words(dependency))};
}

Standing never_met(const Dependency& dependency, const Job* awaited) {
  const State state = state_of(awaited, dependency.on);
  const char* const ending = awaited == nullptr          ? "is no longer known"
                             : state == State::completed ? "completed"
                             : state == State::failed    ? "failed"
                                                         : "was cancelled";
  return never_met(dependency, fmt::format("job {} {}", dependency.on.text(), ending));
}

// The user's youngest job of this name that is older than this one and has not ended.
const Job* elder_namesake(const SiteState& state, const Job& job) {
  const auto key = namesake_key(job);
  for (auto at = std::reverse_iterator(state.namesakes.lower_bound(key));
       at != state.namesakes.rend() && at->first == key.first; ++at) {
    const Job& other = state.jobs.at(at->second);
    const bool same = other.record.user.is(job.record.user) && other.terms.name == job.terms.name;
    if (same && !other.ended()) return &other;
  }
  return nullptr;
}

// Cancels the tasks whose counterparts went wrong. One with no counterpart waits for the whole
// array, as for afterok.
Prospect follow(Turn& turn, Job& job, const Dependency& dependency, const IndexSet& scope) {
  const Job* awaited = turn.find(dependency.on.job);
  const bool over = awaited == nullptr || awaited->ended();
  IndexSet doomed = job.among(over ? job.all_tasks() : scope, {State::pending, State::held});
  if (!over) {
    doomed = awaited->among(doomed, {State::failed, State::cancelled});
  } else if (awaited != nullptr) {
    if (awaited->record.standing.state == State::completed) return Prospect::met;
    doomed.erase(awaited->tasks(State::completed));
  }
  const auto cause = fmt::format("its task in job {} did not complete", dependency.on.text());
  turn.move_tasks(job, doomed, never_met(dependency, cause));
  return over ? Prospect::met : Prospect::open;
}

}  // namespace

Result<void> check_dependencies(const Turn& turn, const Terms& terms) {
  const auto refuse = [](const Dependency& dependency, std::string_view problem) {
    return fail({.message = fmt::format("cannot wait for {}: {}", in_words(dependency), problem),
                 .field = "dependency"});
  };
  for (const Dependency& dependency : terms.dependencies) {
    if (dependency.kind == DependencyKind::singleton) continue;
    const Job* awaited = turn.find(dependency.on.job);
    if (awaited == nullptr) return refuse(dependency, "there is no such job");
    if (dependency.on.task && !(awaited->is_array() && awaited->state_of(*dependency.on.task))) {
      return refuse(dependency, "the job has no such task");
    }
    if (dependency.kind != DependencyKind::aftercorr) continue;
    if (!terms.array || !awaited->is_array() || dependency.on.task) {
      return refuse(dependency, "it pairs the tasks of two whole arrays; use afterok otherwise");
    }
    if (terms.any_dependency) return refuse(dependency, "it cannot be one of several choices");
  }
  return {};
}

void set_blockers(SiteState& state, Job& job, std::vector<Dependency> blockers) {
  for (const Dependency& old : job.record.blockers) {
    state.dependants.erase({old.on.job, job.id()});
    state.followers.erase({old.on.job, job.id()});
  }
  job.record.blockers = std::move(blockers);
  for (const Dependency& blocker : job.record.blockers) {
    state.dependants.emplace(blocker.on.job, job.id());
    if (blocker.on.task || blocker.kind == DependencyKind::aftercorr) {
      state.followers.emplace(blocker.on.job, job.id());
    }
  }
}

void reconsider(Turn& turn, Job& job, const IndexSet& scope) {
  if (job.record.blockers.empty()) return;
  std::vector<Dependency> open;
  std::optional<Standing> broken;
  bool one_met = false;
  for (Dependency blocker : job.record.blockers) {
    Prospect prospect = Prospect::met;
    if (blocker.kind == DependencyKind::aftercorr) {
      prospect = follow(turn, job, blocker, scope);
    } else if (blocker.kind != DependencyKind::singleton) {
      prospect = judge(blocker, turn.find(blocker.on.job));
    } else if (const Job* elder = elder_namesake(turn.state, job)) {
      blocker.on = {elder->id()};
      prospect = Prospect::open;
    }
    if (prospect == Prospect::open) open.push_back(blocker);
    if (prospect == Prospect::broken) broken = never_met(blocker, turn.find(blocker.on.job));
    one_met = one_met || prospect == Prospect::met;
  }

  if (job.terms.any_dependency && one_met) open.clear();
  if (job.terms.any_dependency && (one_met || !open.empty())) broken.reset();
  if (broken) {
    open.clear();
    turn.move_tasks(job, job.waiting_tasks(), *broken);
  }

  const bool changed = open != job.record.blockers;
  if (changed) {
    set_blockers(turn.state, job, std::move(open));
    turn.touch(job);
    if (job.record.attempts == 0 && !is_blocked(job)) job.record.freed_time = turn.now;
    if (job.record.blockers.empty() && !job.tasks(State::pending).empty()) {
      turn.log({job.id()}, "ready", "its dependencies are met");
    }
  }
  clear_tasks(turn, job, job.among(changed ? job.all_tasks() : scope, {State::pending}));
  turn.update_backlog(job);
}

void clear_tasks(const Turn& turn, Job& job, const IndexSet& which) {
  if (!job.follows_tasks()) return;
  IndexSet cleared = which;
  for (const Dependency& blocker : job.record.blockers) {
    if (blocker.kind != DependencyKind::aftercorr) continue;
    const Job* awaited = turn.find(blocker.on.job);
    cleared = awaited == nullptr ? IndexSet() : awaited->among(cleared, {State::completed});
  }
  job.cleared.erase(which);
  job.cleared.insert(cleared);
}

void inherited(Turn& turn, const Inherited& input) {
  Job* job = turn.state.find(input.job);
  if (job == nullptr || !std::exchange(job->is_inheriting, false) || job->ended()) return;
  if (!input.submission) {
    return turn.move_tasks(*job, job->waiting_tasks(),
                           {State::failed, Reason::stage_in,
                            fmt::format("cannot add the earlier {}'s results to its inputs: ",
                                        job->terms.step ? "step" : "part") +
                                input.submission.error().message});
  }
  turn.store(JobContent{job->id(), job->record.user, *input.submission});
  turn.log({job->id()}, "inherited",
           fmt::format("the results of the {} before it are among its inputs",
                       job->terms.step ? "steps" : "part"));
  Terms terms = job->terms;
  terms.inherits = false;
  terms.request.inputs_mib = (*input.submission)->terms.request.inputs_mib;
  turn.set_terms(*job, std::move(terms));
}

bool is_blocked(const Job& job) {
  return std::ranges::any_of(job.record.blockers, [](const Dependency& blocker) {
    return blocker.kind != DependencyKind::aftercorr;
  });
}

std::pair<std::size_t, JobId> namesake_key(const Job& job) {
  return {std::hash<std::string>{}(job.terms.name) + job.record.user.uid, job.id()};
}

}  // namespace sheaf::core
