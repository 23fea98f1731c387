#include "site/reasons.h"

#include <fmt/core.h>

#include "base/posix.h"
#include "base/text.h"
#include "core/engine_views.h"
#include "core/explain.h"
#include "core/policy_views.h"

namespace sheaf::site {
namespace {

std::string plainly(const JobView& view, const std::string& own_site) {
  if (view.message) return *view.message;
  if (view.state == State::completed) {
    return view.tasks ? "every task exited with code 0" : "it exited with code 0";
  }
  if (view.state == State::suspended) {
    return fmt::format("suspended until `sheaf resume {}`", view.id.text());
  }
  const bool staging = view.state == State::staging;
  const std::string doing = staging ? "staging " : "running ";
  if (!view.tasks)
    return doing + "on " + join(view.nodes, ", ") +
           (view.engine ? ", in engine " + *view.engine : "") +
           (view.site != own_site ? ", at site " + view.site : "");
  return doing + counted(staging ? view.tasks->staging : view.tasks->running, "task");
}

}  // namespace

Explanation explanation_of(const JobView& view, const core::SiteState& state,
                           const std::string& site) {
  const Instant now = wall_clock();
  const core::Job* job = state.find(view.id.job);
  const bool some_wait = view.tasks && view.tasks->pending + view.tasks->held > 0;
  if (job == nullptr || !(is_waiting(view.state) || some_wait)) {
    JobView remarked = view;
    add_reason(remarked, state, site);
    Explanation why{.id = view.id,
                    .state = view.state,
                    .reason = remarked.reason,
                    .message = plainly(remarked, site)};
    const AttemptRecord* attempt = is_active(view.state) ? state.attempt_of(view.id) : nullptr;
    if (auto outlook =
            attempt != nullptr ? core::outlook_for(state, *attempt, now) : std::nullopt) {
      why.details.push_back(*std::move(outlook));
    }
    return why;
  }
  Explanation why = core::explain_wait(state, *job, view.id.task, now);
  core::add_conditions(why, state, *job, now);
  why.state = view.state;
  if (why.reason != Reason::held) why.priority = core::priority_of(state, job->id(), now);
  if (view.tasks && is_active(view.state)) {
    const std::int64_t waiting = view.tasks->pending + view.tasks->held;
    why.message = fmt::format("{} of its tasks {}: {}", waiting, waiting == 1 ? "waits" : "wait",
                              why.message);
  }
  return why;
}

void add_reason(JobView& view, const core::SiteState& state, const std::string& site) {
  if (is_active(view.state)) {
    if (const AttemptRecord* attempt = state.attempt_of(view.id)) {
      view.message = core::remark_on(state, *attempt);
      if (view.state == State::suspended && !attempt->frozen.empty()) view.reason = Reason::owner;
      if (view.state == State::suspended && attempt->yielded_to) view.reason = Reason::preempted;
    }
  } else if (const core::Job* job = state.find(view.id.job); job && is_waiting(view.state)) {
    Explanation why = core::explain_wait(state, *job, view.id.task, wall_clock());
    const AttemptRecord* lodged = core::lodged_attempt(state, *job, view.id.task);
    if (lodged != nullptr && !lodged->passage) view.engine = lodged->engine;
    view.site = lodged != nullptr && lodged->passage ? lodged->site : site;
    view.reason = why.reason;
    view.expected_start_time = why.expected_start_time;
    view.message = std::move(why.message);
  }
}

void add_group(JobDetail& detail, const StoredJob& job, const Policy& policy) {
  detail.group = sched::profile_of(policy, job.record.user, job.terms).group();
}

}  // namespace sheaf::site
