#include "model/workflow.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/luggage_check.h"
#include "model/patterns.h"

namespace sheaf {
namespace {

constexpr std::size_t kMostNamed = 5;

class Sorter {
 public:
  explicit Sorter(std::span<const Step> steps) : steps_(steps), is_placed_(steps.size()) {}

  Result<std::vector<std::size_t>> run() {
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      const std::string& name = steps_[at].name;
      if (!is_plain_part(name) || printable(name) != name)
        return invalid(
            in_quotes(name) + " cannot be a step's name",
            "it names a folder too, so use more than dots, and no '/' or control character");
      if (!places_.emplace(name, at).second)
        return invalid("there are two steps " + in_quotes(name));
    }
    for (std::size_t at = 0; at < steps_.size(); ++at) SHEAF_TRY(place(at));
    return order_;
  }

 private:
  Result<void> place(std::size_t at) {
    if (is_placed_[at]) return {};
    const Step& step = steps_[at];
    const auto start = std::ranges::find(path_, step.name);
    if (start != path_.end()) {
      return invalid(fmt::format("the steps wait for each other: {} needs {}",
                                 join(std::span(start, path_.end()), " needs "), step.name));
    }
    path_.push_back(step.name);
    for (const Forerunner& other : step.after) {
      const auto found = places_.find(other.name);
      if (found == places_.end()) return unknown(step, other);
      SHEAF_TRY(place(found->second));
    }
    path_.pop_back();
    is_placed_[at] = true;
    order_.push_back(at);
    return {};
  }

  [[nodiscard]] tl::unexpected<Error> unknown(const Step& step, const Forerunner& other) const {
    std::vector<std::string_view> names;
    names.reserve(places_.size());
    for (const auto& [name, at] : places_) names.push_back(name);
    const auto guess = nearest(other.name, names);
    return invalid(fmt::format("step {} {} {}, but there is no such step", in_quotes(step.name),
                               other.gives_input ? "takes its input from" : "comes after",
                               in_quotes(other.name)),
                   guess ? fmt::format("did you mean {}?", in_quotes(*guess)) : "");
  }

  std::span<const Step> steps_;
  std::map<std::string_view, std::size_t> places_;
  std::vector<bool> is_placed_;
  std::vector<std::string> path_;
  std::vector<std::size_t> order_;
};

Result<void> check_count(std::size_t steps) {
  if (steps == 0) return invalid("the workflow has no steps");
  if (steps <= kMaxSteps) return {};
  return invalid(fmt::format("the workflow has {} steps, and the limit is {}", steps, kMaxSteps),
                 "one step can be a sweep of any size");
}

Result<void> check_step(const Submission& job, std::int64_t& budget) {
  SHEAF_TRY(check(job));
  SHEAF_TRY(check_luggage(job, budget));  // Once more, since the steps share one budget.
  const Request& request = job.terms.request;
  if (!job.program.luggage || request.interactive)
    return invalid("it must be a portable batch job");
  if (!request.sites.sealed_to.empty() || !job.program.envelope.empty())
    return invalid("it cannot be sealed, since the site has to add to its inputs");
  if (job.terms.any_dependency)
    return invalid("its dependencies cannot be a choice", "join them with ',' rather than '?'");
  return {};
}

std::string steps_in_words(std::span<const StepRecord> steps, bool (*is_meant)(State)) {
  std::vector<std::string> names;
  for (const StepRecord& step : steps) {
    if (is_meant(step.state)) names.push_back(step.name);
  }
  if (names.size() > kMostNamed) return counted(std::ssize(names), "step");
  return names.empty() ? "" : (names.size() > 1 ? "steps " : "step ") + join(names, ", ");
}

}  // namespace

Result<std::vector<std::size_t>> order_of(std::span<const Step> steps) {
  SHEAF_TRY(check_count(steps.size()));
  return Sorter(steps).run();
}

Result<Workflow> ordered(Workflow workflow) {
  SHEAF_TRY(check_count(workflow.steps.size()));
  std::int64_t budget = kMostFilledBytes;
  std::vector<Step> steps;
  for (const Submission& job : workflow.steps) {
    steps.push_back(job.terms.step.value_or(Step{}));
    if (const auto checked = check_step(job, budget); !checked)
      return fail(located("step " + in_quotes(steps.back().name), checked.error()));
  }
  std::vector<Submission> given = std::exchange(workflow.steps, {});
  for (const std::size_t at : SHEAF_TRY(order_of(steps)))
    workflow.steps.push_back(std::move(given[at]));
  // The same limits hold for its name, its key and its path as for any job's.
  Submission head = head_of(workflow);
  head.program.arguments = {"none"};
  head.program.output = "/dev/null";
  SHEAF_TRY(check(head));
  return workflow;
}

Submission head_of(const Workflow& workflow) {
  const Program& first = workflow.steps.front().program;
  return {.key = workflow.key,
          .dry_run = workflow.dry_run,
          .terms = {.name = workflow.name},
          .program = {.directory = workflow.directory,
                      .submit_directory = first.submit_directory,
                      .submit_host = first.submit_host}};
}

TaskCounts counts_of(std::span<const StepRecord> steps) {
  const auto count = [&](State state) {
    return std::ranges::count(steps, state, &StepRecord::state);
  };
  return {std::ssize(steps),       count(State::pending), count(State::held),
          count(State::staging),   count(State::running), count(State::suspended),
          count(State::completed), count(State::failed),  count(State::cancelled)};
}

Standing standing_of_workflow(const JobRecord& record) {
  const TaskCounts counts = counts_of(record.steps);
  if (counts.completed == counts.total) return {.state = State::completed, .exit_code = 0};
  const std::string failed =
      steps_in_words(record.steps, [](State it) { return it == State::failed; });
  const std::string progress =
      fmt::format("{} of {} completed", counts.completed, counted(counts.total, "step"));
  if (counts.ended() == counts.total) {
    if (failed.empty() || record.cancelled) return {State::cancelled, Reason::cancelled, progress};
    return {State::failed, Reason::step_failed, fmt::format("{} failed; {}", failed, progress)};
  }
  const State state = counts.running + counts.staging > 0 ? State::running
                      : counts.suspended > 0              ? State::suspended
                      : counts.held > 0                   ? State::held
                      : counts.ended() > 0                ? State::running
                                                          : State::pending;
  const std::string active = steps_in_words(record.steps, is_active);
  return {.state = state,
          .message = progress + (active.empty() ? "" : "; at " + active) +
                     (failed.empty() ? "" : "; " + failed + " failed")};
}

}  // namespace sheaf
