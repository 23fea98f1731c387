#include "core/job.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "model/workflow.h"

namespace sheaf::core {

Job::Job(StoredJob stored) : record(std::move(stored.record)), terms(std::move(stored.terms)) {
  set_state(all_tasks(), State::pending);
  for (const RangeRecord& range : stored.ranges) set_state(range.tasks, range.standing.state);
  for (const TaskRecord& task : stored.tasks) {
    set_state(IndexSet(task.index), task.standing.state);
    if (!has_ended(task.standing.state)) task_records.emplace(task.index, task);
  }
}

sched::Profile Job::profile(const Policy& policy) const {
  sched::Profile profile = sched::profile_of(policy, record.user, terms);
  // A retry says most, and is likeliest to pass, on another node.
  if (!failed_on.empty() && !is_array() && profile.request.rank.empty())
    profile.request.rank = fmt::format("TARGET.Name != \"{}\"", failed_on);
  return profile;
}

bool Job::follows_tasks() const {
  return std::ranges::count(record.blockers, DependencyKind::aftercorr, &Dependency::kind) > 0;
}

Instant Job::ready_since() const {
  const Instant submitted = record.submit_time;
  return std::max(
      {submitted, terms.begin.value_or(submitted), record.freed_time.value_or(submitted)});
}

TaskRef Job::ref(TaskIndex task) const {
  return {id(), is_array() ? std::optional(task) : std::nullopt};
}

IndexSet Job::among(const IndexSet& which, std::initializer_list<State> states) const {
  IndexSet found;
  for (const State state : states) found.insert(tasks(state).intersection(which));
  return found;
}

IndexSet Job::waiting_tasks() const { return among(all_tasks(), {State::pending, State::held}); }

IndexSet Job::active_among(const IndexSet& which) const {
  return among(which, {State::staging, State::running, State::suspended});
}

std::optional<State> Job::state_of(TaskIndex task) const {
  for (std::size_t state = 0; state < by_state_.size(); ++state) {
    if (by_state_.at(state).contains(task)) return static_cast<State>(state);
  }
  return std::nullopt;
}

std::int64_t Job::active_tasks() const {
  return tasks(State::staging).size() + tasks(State::running).size() +
         tasks(State::suspended).size() + queued.size();
}

const IndexSet& Job::unblocked() const { return follows_tasks() ? cleared : tasks(State::pending); }

std::int64_t Job::eligible_count() const {
  return unblocked().size() - (queued.empty() ? 0 : unblocked().intersection(queued).size());
}

TaskIndex Job::first_eligible(const IndexSet& shunned) const {
  if (queued.empty() && shunned.empty()) return unblocked().front();
  IndexSet rest = unblocked();
  rest.erase(queued);
  const TaskIndex first = rest.front();
  rest.erase(shunned);
  return rest.empty() ? first : rest.front();
}

void Job::set_state(const IndexSet& which, State state) {
  for (IndexSet& set : by_state_) set.erase(which);
  by_state_.at(raw(state)).insert(which);
  cleared.erase(which);
}

void Job::summarise() {
  if (is_workflow()) {
    record.tasks = {};
    record.standing = standing_of_workflow(record);
    return;
  }
  const auto count = [&](State state) { return tasks(state).size(); };
  record.tasks = {.total = terms.array ? terms.array->size() : 1,
                  .pending = count(State::pending),
                  .held = count(State::held),
                  .staging = count(State::staging),
                  .running = count(State::running),
                  .suspended = count(State::suspended),
                  .completed = count(State::completed),
                  .failed = count(State::failed),
                  .cancelled = count(State::cancelled)};
  if (is_array()) record.standing = array_standing();
}

Standing Job::array_standing() const {
  for (const State state :
       {State::running, State::staging, State::suspended, State::pending, State::held}) {
    if (!tasks(state).empty()) return {.state = state};
  }
  const TaskCounts& counts = record.tasks;
  if (counts.completed == counts.total) return {.state = State::completed, .exit_code = 0};

  Standing standing = record.setback.value_or(Standing{});
  const bool failed = counts.failed > 0 && !(record.cancelled && counts.cancelled > 0);
  if (!failed && standing.state != State::cancelled) {
    standing = {.state = State::cancelled, .reason = Reason::cancelled, .message = "cancelled"};
  }
  if (failed) {
    standing.state = State::failed;
    standing.message = fmt::format("{} of {} failed", counts.failed, counted(counts.total, "task"));
  } else if (counts.cancelled < counts.total) {
    standing.message =
        fmt::format("{} of {} tasks: {}", counts.cancelled, counts.total, standing.message);
  }
  return standing;
}

}  // namespace sheaf::core
