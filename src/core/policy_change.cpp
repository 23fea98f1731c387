#include "core/policy_change.h"

#include <fmt/core.h>

#include "core/allocations.h"
#include "core/attempts.h"
#include "core/routing.h"
#include "core/timing.h"
#include "core/visits.h"

namespace sheaf::core {
namespace {

void route_again(Turn& turn, Job& job) {
  if (job.tasks(State::pending).empty() && job.tasks(State::held).empty()) return;
  Terms terms = job.terms;
  terms.routed = true;
  std::vector<Error> warnings;
  auto moved = routed(turn.state, job.record.user, terms, turn.now, warnings);
  if (!moved) return;
  // A job must not be cut short by a default that it never saw.
  moved->request = terms.request;
  turn.log({job.id()}, "moved",
           fmt::format("to queue {}, because queue {} has closed", moved->queue, terms.queue));
  turn.set_terms(job, *std::move(moved));
}

}  // namespace

void set_policy(Turn& turn, std::shared_ptr<const Policy> policy) {
  SiteState& state = turn.state;
  state.set_policy(std::move(policy), state.shares().records());
  state.allocations.abroad.clear();
  state.review_by(review_allocations(turn));
  state.queues_reviewed.reset();
  state.grid.stirred = true;
  // They may have been refused for what the old policy said.
  for (auto& [id, peer] : state.grid.peers) peer.told_welcome.reset();
  state.jobs.for_each({}, [&](Job& job) {
    job.tally = {};
    turn.update_backlog(job);
  });
  for (const auto& [id, attempt] : state.attempts) renew_lease(state, attempt);
  send_visitors_back(turn);
}

std::optional<Instant> review_queues(Turn& turn) {
  SiteState& state = turn.state;
  bool due = !state.queues_reviewed;
  std::optional<Instant> next;
  for (const Queue& queue : state.policy().queues) {
    const std::optional<Instant> end = queue.hours.until;
    if (!end) continue;
    if (*end > turn.now) keep_earliest(next, *end);
    due = due || (*end <= turn.now && end > state.queues_reviewed);
  }
  state.queues_reviewed = turn.now;
  if (due) {
    const auto is_stranded = [&](const JobRecord& /*record*/, const Terms& terms) {
      return is_defunct(state.policy(), terms.queue, turn.now);
    };
    state.jobs.for_each(is_stranded, [&](Job& job) { route_again(turn, job); });
  }
  return next;
}

}  // namespace sheaf::core
