#include "core/absence.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/attempts.h"
#include "core/muster.h"
#include "core/outcomes.h"
#include "core/timing.h"

namespace sheaf::core {
namespace {

// Since when the attempt can no longer have been touching its user's files, as far as is known.
std::optional<Instant> harmless_from(const SiteState& state, const AttemptRecord& attempt,
                                     Instant down_since) {
  // A site that is stopping will launch no successor for it to get in the way of.
  if (attempt.request.portable || (state.stopping && attempt.orders.stop)) return down_since;
  // Its owner may have it frozen, and then its limit never passes.
  if (!attempt.longest_limit || state.hosts.at(attempt.lead).lending.is_lent) return std::nullopt;
  return std::max(down_since, attempt.start_time + attempt.suspended_for + *attempt.longest_limit);
}

void give_up(Turn& turn, AttemptRecord& attempt) {
  attempt.unheard_since = turn.state.hosts.at(attempt.lead).down_since;
  if (attempt.blame && attempt.fate == Fate::outcome) {
    const Outcome blame = *attempt.blame;
    write_off(turn, attempt);
    Job& job = turn.state.jobs.at(attempt.job);
    act_on_outcome(turn, job, attempt, blame);
    return part_ended(turn, job, attempt, blame);
  }
  if (attempt.orders.stop) {
    abandon_attempt(turn, attempt);
    return;
  }
  attempt.fate = Fate::missing;
  turn.store(attempt);
  act_on_outcome(
      turn, turn.state.jobs.at(attempt.job), attempt,
      {.reason = Reason::lost,
       .message = fmt::format("node {} has been down {}", attempt.nodes.at(0),
                              attempt.request.portable ? "for " + in_words(turn.state.node_timeout)
                                                       : "past the job's time limit"),
       .end_time = turn.now});
  // It could come back only by keeping its other nodes idle meanwhile.
  if (!attempt.further.empty()) write_off(turn, attempt);
}

}  // namespace

std::optional<Instant> deadline_of(const SiteState& state, const AttemptRecord& attempt) {
  // Cut off from the others, the first node ends its share by itself.
  if (attempt.blame && attempt.is_current() && !attempt.further.empty())
    return attempt.blame->end_time + kTieSilence;
  // The time limit of a suspended job never passes.
  const bool frozen = attempt.orders.suspend && (attempt.paused || !attempt.request.portable);
  if (!attempt.is_current() || frozen || attempt.lodging) return std::nullopt;
  if (!attempt.orders.stop && !state.jobs.at(attempt.job).terms.requeue) return std::nullopt;
  const auto from = harmless_from(state, attempt, state.hosts.at(attempt.lead).down_since);
  if (!from) return std::nullopt;
  // Past a time limit, the time-out also covers the grace that the keeper gives.
  return *from + state.node_timeout;
}

std::optional<Instant> review_absences(Turn& turn) {
  std::optional<Instant> next;
  for (const NodeId node : turn.state.census.absent(turn.state.hosts)) {
    for (const AttemptId id : turn.state.hosts.at(node).attempts()) {
      AttemptRecord& attempt = turn.state.attempts.at(id);
      if (attempt.lead != node) continue;
      const auto deadline = deadline_of(turn.state, attempt);
      if (!deadline) continue;
      if (*deadline <= turn.now) {
        give_up(turn, attempt);
      } else {
        keep_earliest(next, *deadline);
      }
    }
  }
  return next;
}

void take_back(Turn& turn, AttemptRecord& attempt) {
  if (attempt.fate != Fate::missing) return;
  Job& job = turn.state.jobs.at(attempt.job);
  --job.task_records.at(attempt.task).losses;
  attempt.fate = Fate::outcome;
  attempt.unheard_since.reset();
  turn.store(attempt);
  suspend_with_job(turn, job, attempt);
  turn.log(job.ref(attempt.task), "returned",
           fmt::format("node {} still has attempt {}", attempt.nodes.at(0), attempt.number));
  turn.move_tasks(job, IndexSet(attempt.task), {.state = state_of(attempt)});
}

}  // namespace sheaf::core
