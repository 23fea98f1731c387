#include "core/hindsight.h"

#include "broker/delivery.h"
#include "core/quotes.h"
#include "sched/pace.h"

namespace sheaf::core {

void note_own_offer(Turn& turn, const Job& job, AttemptRecord& attempt) {
  Grid& grid = turn.state.grid;
  const auto found = grid.trails.find(job.id());
  if (found == grid.trails.end()) return;
  Trail& trail = found->second;
  attempt.actual = {.wait = trail.own ? turn.now - trail.own_time : Duration{}};
  attempt.offer = std::exchange(trail.own, std::nullopt);
  if (attempt.offer) return;
  const Duration run =
      sched::scaled(expected_run(turn.state, job.record.user, job.terms), attempt.request.pace());
  attempt.offer = broker::corrected({.run = run}, grid.own.corrections);
}

void look_back(Turn& turn, AttemptRecord& attempt) {
  if (!attempt.offer || !attempt.actual || !attempt.outcome) return;
  const Outcome& outcome = *attempt.outcome;
  Delivery& actual = *attempt.actual;
  actual.stage_in += attempt.run_time_from.value_or(outcome.end_time) - attempt.start_time;
  actual.run = outcome.usage.run_time;
  actual.stage_out = turn.now - outcome.end_time;

  Grid& grid = turn.state.grid;
  PeerRecord& site = attempt.passage ? grid.peers.at(attempt.lead) : grid.own;
  broker::learn(site.corrections, *attempt.offer, actual, !outcome.reason);
  turn.store(PeerRecord{site});
}

}  // namespace sheaf::core
