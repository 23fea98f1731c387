#include "core/outcomes.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/enum.h"
#include "core/accounts.h"
#include "core/allocations.h"
#include "core/attempts.h"
#include "core/checkpoints.h"
#include "core/dependencies.h"
#include "core/doubt.h"
#include "core/hindsight.h"
#include "core/lodging.h"
#include "core/muster.h"
#include "core/rehearsals.h"
#include "core/routing.h"
#include "core/slots.h"

namespace sheaf::core {
namespace {

bool was_handed_back(const Outcome& outcome) {
  return outcome.reason == Reason::node_fault || outcome.reason == Reason::gpu_busy ||
         outcome.reason == Reason::owner;
}

void run_again(Turn& turn, Job& job, TaskIndex task, std::string why, Instant time) {
  // That is for its home to decide.
  if (job.is_visitor()) return end_task(turn, job, task, {State::failed, Reason::lost, why}, time);
  turn.log(job.ref(task), "requeued", std::move(why), time);
  turn.send_back(job, IndexSet(task));
  if (is_defunct(turn.state.policy(), job.terms.queue, turn.now))
    turn.state.queues_reviewed.reset();
  // Its counterpart may have been rerun since, and failed.
  reconsider(turn, job, IndexSet(task));
}

// Work that was taken away from its user is charged only as far as it was saved, and says nothing
// of how long jobs take.
void charge_and_learn(Turn& turn, const Job& job, const AttemptRecord& attempt,
                      const std::optional<sched::Tenant>& tenant, const Outcome& outcome) {
  const bool was_taken = outcome.reason == Reason::preempted || outcome.reason == Reason::evicted;
  if (was_handed_back(outcome) || outcome.reason == Reason::lost || (was_taken && !outcome.saved)) {
    return;
  }
  if (tenant) {
    Instant end = attempt.suspended_since.value_or(outcome.end_time);
    if (was_taken) end = std::min(end, tenant->since + outcome.saved.value_or(Duration{}));
    turn.store(turn.state.charge(*tenant, end));
    note_use(turn, *tenant, end);
  }
  if (attempt.is_staging() || was_taken) return;
  // As if it had run here, at the pace for which the user's next such job will be planned.
  const Request& here = job.terms.request;
  const bool as_planned = tenant && !here.benchmark;
  RunRecord record{
      job.record.user.name,
      as_planned ? tenant->kind : sched::kind_of(here, sched::hash_of_name(job.terms.name))};
  record.run.took_s = in_seconds(outcome.usage.run_time) * here.pace() / attempt.request.pace();
  record.run.took_s += in_seconds(attempt.resumption.spent) * here.pace();
  record.run.results_bytes = outcome.results_bytes;
  turn.state.learn(record);
  turn.store(std::move(record));
}

}  // namespace

void end_task(Turn& turn, Job& job, TaskIndex task, const Standing& end, Instant time) {
  // The end of a job that is no array is logged as the job's.
  if (job.is_array()) turn.log(job.ref(task), name_of(end.state), end.message, time);
  if (end.state == State::completed) job.task_records.at(task).resumption = {};
  turn.move_tasks(job, IndexSet(task), end);
  turn.ends_at(job, time);
}

void meet_fate(Turn& turn, Job& job, const AttemptRecord& attempt, const Outcome& outcome) {
  if (attempt.fate == Fate::requeue || attempt.fate == Fate::preempt) {
    const char* const lead = attempt.fate == Fate::requeue ? "by " : "";
    run_again(turn, job, attempt.task, lead + attempt.stopped_by, outcome.end_time);
    return;
  }
  end_task(turn, job, attempt.task,
           {.state = State::cancelled,
            .reason = Reason::cancelled,
            .message = "cancelled by " + attempt.stopped_by,
            .exit_code = outcome.exit_code},
           outcome.end_time);
}

void act_on_outcome(Turn& turn, Job& job, const AttemptRecord& attempt, const Outcome& outcome) {
  TaskRecord& task = job.task_records.at(attempt.task);
  const Instant time = outcome.end_time;
  const bool lost = outcome.reason == Reason::lost;
  const bool completed = !outcome.reason;
  if (Visit* visit = turn.state.grid.visit(job.id())) visit->outcome = outcome;

  // An engine's spool keeps nothing of an attempt whose end the site has once stored.
  const bool is_unheard =
      lost || (attempt.lodging && !attempt.passage && !completed && !outcome.exit_code);
  if (!is_unheard) dispel_doubt(turn, attempt);
  // Work that was finished before a cancellation reached it still counts.
  if (attempt.fate == Fate::requeue || (attempt.fate == Fate::cancel && !completed) ||
      outcome.reason == Reason::preempted) {
    meet_fate(turn, job, attempt, outcome);
  } else if (completed) {
    end_task(turn, job, task.index, {.state = State::completed, .exit_code = 0}, time);
  } else if (was_handed_back(outcome)) {
    run_again(
        turn, job, task.index,
        fmt::format("{} could not start it: {}",
                    outcome.culprit.empty() ? attempt.nodes.at(0) : "its nodes", outcome.message),
        time);
  } else if (outcome.reason == Reason::evicted && job.terms.requeue) {
    run_again(turn, job, task.index,
              fmt::format("attempt {} was {}", attempt.number, outcome.message), time);
  } else if (is_unheard && job.record.in_doubt) {
    ++task.losses;
    run_again(turn, job, task.index,
              fmt::format("attempt {} may have ended after the backup: {}", attempt.number,
                          outcome.message),
              time);
  } else if (lost && job.terms.requeue && ++task.losses < kMaxLosses) {
    run_again(turn, job, task.index,
              fmt::format("attempt {} was lost: {}", attempt.number, outcome.message), time);
  } else if (!lost && outcome.reason != Reason::evicted && task.retries_used < job.terms.retries) {
    ++task.retries_used;
    run_again(turn, job, task.index,
              fmt::format("attempt {} failed ({}); retry {} of {}", attempt.number, outcome.message,
                          task.retries_used, job.terms.retries),
              time);
  } else {
    end_task(turn, job, task.index,
             {State::failed, outcome.reason, outcome.message, outcome.exit_code}, time);
  }
}

void abandon_attempt(Turn& turn, AttemptRecord& attempt) {
  Job& job = turn.state.jobs.at(attempt.job);
  turn.log(job.ref(attempt.task), "abandoned",
           fmt::format("attempt {} is ended when {} returns", attempt.number,
                       attempt.passage ? "site " + attempt.site : attempt.nodes.at(0)));
  meet_fate(turn, job, attempt, {.end_time = turn.now});
  write_off(turn, attempt);
}

void end_attempt(Turn& turn, AttemptId id, Outcome outcome) {
  AttemptRecord attempt = std::move(turn.state.attempts.extract(id).mapped());
  const auto tenant = attempt.passage ? std::nullopt : std::optional(turn.state.release(id));
  redeem_abroad(turn.state, id);
  turn.state.musters.erase(id);
  dismiss(turn, attempt);
  if (attempt.fate == Fate::rehearsal) return end_rehearsal(turn, attempt, outcome);
  if (attempt.is_queued()) return end_lodging(turn, attempt, outcome);
  // The node's clock is the better witness, but it may have been set wrongly.
  outcome.end_time = std::max(attempt.start_time, std::min(outcome.end_time, turn.now));
  const auto& blame = attempt.blame;
  if (blame && outcome.reason == Reason::cancelled && attempt.fate == Fate::outcome) {
    outcome.reason = blame->reason;
    outcome.message = blame->message;
    outcome.culprit = blame->culprit;
  }
  if (outcome.reason == Reason::cancelled && attempt.fate == Fate::requeue) {
    outcome.reason = Reason::requeued;
    outcome.message = "requeued by " + attempt.stopped_by;
  }
  if (attempt.fate == Fate::preempt &&
      (outcome.reason == Reason::cancelled || outcome.reason == Reason::lost)) {
    outcome.reason = Reason::preempted;
    outcome.message = "requeued " + attempt.stopped_by;
  }

  Job* job = attempt.is_current() ? turn.state.find(attempt.job) : nullptr;
  if (job == nullptr) outcome.results.clear();
  if (job != nullptr && was_handed_back(outcome)) {
    --job->task_records.at(attempt.task).attempts;
    if (--job->record.attempts == 0) {
      job->record.start_time.reset();
      job->record.nodes.clear();
      job->record.engine.clear();
      job->record.site.clear();
    }
    turn.store(AttemptWithdrawn{id});
  } else {
    attempt.outcome = outcome;
    if (job != nullptr) note_saved_in_place(turn, attempt, outcome);
    if (job != nullptr) look_back(turn, attempt);
    turn.store(attempt);
  }
  if (job != nullptr) {
    charge_and_learn(turn, *job, attempt, tenant, outcome);
    weigh_outcome(turn, *job, attempt, outcome);
    act_on_outcome(turn, *job, attempt, outcome);
    part_ended(turn, *job, attempt, outcome);
  }
  if (!was_handed_back(outcome)) close_account(turn, job, attempt, outcome);
}

}  // namespace sheaf::core
