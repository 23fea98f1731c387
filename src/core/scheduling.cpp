#include "core/scheduling.h"

#include <fmt/core.h>

#include "core/absence.h"
#include "core/allocations.h"
#include "core/attempts.h"
#include "core/brokering.h"
#include "core/engines.h"
#include "core/lending.h"
#include "core/lodging.h"
#include "core/muster.h"
#include "core/nodes.h"
#include "core/pilots.h"
#include "core/policy_change.h"
#include "core/rehearsals.h"
#include "core/reservation_views.h"
#include "core/reservations.h"
#include "core/reserved_jobs.h"
#include "core/slices.h"
#include "core/slots.h"
#include "core/summaries.h"

namespace sheaf::core {
namespace {

TaskRef ref_of(const Turn& turn, const AttemptRecord& attempt) {
  return turn.state.jobs.at(attempt.job).ref(attempt.task);
}

void set_yielded(Turn& turn, AttemptRecord& attempt, std::optional<JobId> to) {
  attempt.yielded_to = to;
  // Policy::max_suspension counts from here, however long its user has had it suspended.
  if (attempt.suspended_since) {
    attempt.suspended_for += turn.now - *attempt.suspended_since;
    attempt.suspended_since = turn.now;
  }
  steer(turn, attempt, {.time_limit = attempt.orders.time_limit, .suspend = to || attempt.paused});
  if (!attempt.is_current()) return;
  turn.log(ref_of(turn, attempt), to ? "suspended" : "resumed",
           to ? fmt::format("to make room for job {}", raw(*to)) : "its CPUs are free again");
  turn.move_tasks(turn.state.jobs.at(attempt.job), IndexSet(attempt.task),
                  {.state = state_of(attempt)});
}

void evict(Turn& turn, const sched::Ousting& ousting) {
  AttemptRecord& attempt = turn.state.attempts.at(ousting.attempt);
  if (attempt.fate == Fate::missing) {
    // Its task already waits to run again.
    turn.forsake(turn.state.jobs.at(attempt.job).task_records.at(attempt.task));
    return;
  }
  stop_attempt(turn, attempt, Fate::preempt,
               ousting.for_job
                   ? fmt::format("to make room for job {}", raw(*ousting.for_job))
                   : "after being suspended for " + in_words(turn.state.policy().max_suspension));
}

void clear_away(Turn& turn, const sched::Clearing& clearing) {
  AttemptRecord& attempt = turn.state.attempts.at(clearing.attempt);
  if (attempt.fate == Fate::missing) return evict(turn, {clearing.attempt});
  if (!attempt.orders.stop && turn.state.jobs.at(attempt.job).terms.requeue) {
    charge_for_lost_work(turn, clearing.slot, attempt.id);
    stop_attempt(turn, attempt, Fate::preempt,
                 "to make room for reservation " + label_of(turn.state, clearing.slot));
  } else if (!attempt.orders.stop) {
    // Such a job is cleared away only once its time is up by the site's clock.
    attempt.blame = {
        .reason = Reason::time_limit, .message = "it reached its time limit", .end_time = turn.now};
    steer(turn, attempt, {.time_limit = attempt.orders.time_limit, .stop = true});
  }
  if (clearing.at_once && !attempt.orders.kill)
    steer(turn, attempt, {.time_limit = attempt.orders.time_limit, .stop = true, .kill = true});
}

void carry_out(Turn& turn, sched::Decisions decisions) {
  std::map<AttemptId, AttemptRecord>& attempts = turn.state.attempts;
  for (const sched::Clearing& clearing : decisions.clearings) clear_away(turn, clearing);
  for (const auto& [attempt, job, time] : decisions.notices) {
    turn.log(ref_of(turn, attempts.at(attempt)), "notice",
             fmt::format("it is requeued in {} if job {} still needs the room",
                         in_words(time - turn.now), raw(job.value_or(JobId{}))));
  }
  for (const sched::Ousting& ousting : decisions.suspensions) {
    set_yielded(turn, attempts.at(ousting.attempt), ousting.for_job);
  }
  for (const sched::Ousting& ousting : decisions.requeues) evict(turn, ousting);
  for (sched::Placement& placement : decisions.placements) {
    start_attempt(turn, std::move(placement));
  }
  for (const AttemptId attempt : decisions.resumptions) set_yielded(turn, attempts.at(attempt), {});
  for (const sched::PilotOrder& order : decisions.pilots) order_pilot(turn, order);
}

void schedule_here(Turn& turn) {
  SiteState& state = turn.state;
  while (!state.alarms.empty() && state.alarms.begin()->first <= turn.now) {
    turn.update_backlog(state.jobs.at(state.alarms.begin()->second));
  }
  state.next_review.reset();
  state.review_by(review_musters(turn));
  state.review_by(review_absences(turn));
  state.review_by(review_queues(turn));
  state.review_by(review_allocations(turn));
  review_reservations(turn);
  turn.settle();
  unseat_strays(turn);
  turn.settle();
  // A start can free a job that waits `after` it.
  for (bool again = !state.stopping; again;) {
    sched::Decisions decisions = sched::run_pass(state, state.counters.attempt, turn.now);
    const std::uint64_t arrivals = state.backlog.arrivals();
    state.review_by(decisions.wake);
    const bool has_new_pilots = !decisions.pilots.empty();
    carry_out(turn, std::move(decisions));
    turn.settle();
    again = has_new_pilots || state.backlog.arrivals() != arrivals;
  }

  review_rehearsals(turn);
  if (!state.stopping) state.review_by(wake_sleepers(turn));
  if (!state.engines.empty()) {
    review_lodgers(turn);
    review_pilots(turn);
    watch_engines(turn);
  }

  sched::Variance awaited;
  for (const auto& [profile, shape] : state.backlog.shapes()) awaited.add(shape.prospects.variance);
  watch_readings(turn, awaited.readings);
  if (awaited.time) state.review_by(turn.now + sched::kTimeStep);
  turn.settle();
  state.is_settled = true;
}

}  // namespace

void schedule(Turn& turn) {
  SiteState& state = turn.state;
  state.grid.alarm.reset();
  if (state.grid.peers.empty() && state.grid.trails.empty()) {
    trade_slices(turn);  // Its last peer may just have been removed.
    return schedule_here(turn);
  }
  if (next_pass(state) <= turn.now) state.is_settled = false;
  do {
    if (!state.is_settled) schedule_here(turn);
    trade_slices(turn);
    send_summaries(turn);
    broker_jobs(turn);
    turn.settle();
  } while (!state.is_settled);
}

Instant next_pass(const SiteState& state) {
  return std::min(state.alarms.empty() ? Instant::max() : state.alarms.begin()->first,
                  state.next_review.value_or(Instant::max()));
}

bool stands_in_line(const SiteState& state, JobId job) {
  const sched::Shape* shape = state.backlog.shape_of(job);
  return shape != nullptr && shape->judged && shape->ready.begin()->first != job;
}

}  // namespace sheaf::core
