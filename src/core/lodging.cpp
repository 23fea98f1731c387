#include "core/lodging.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/attempts.h"
#include "core/brokering.h"
#include "core/outcomes.h"
#include "core/passages.h"
#include "core/slots.h"
#include "sched/recalls.h"

namespace sheaf::core {
namespace {

constexpr Seconds kReviewInterval{1};

void note_id(Turn& turn, AttemptRecord& attempt, const std::string& id) {
  if (!attempt.lodging || id.empty() || std::exchange(attempt.lodging->id, id) == id) return;
  turn.store(attempt);
  if (!attempt.is_current()) return;
  turn.log(turn.state.jobs.at(attempt.job).ref(attempt.task), "queued",
           fmt::format("in engine {}, as its job {}", attempt.engine, id));
}

std::optional<sched::Lodger> unlist(SiteState& state, const AttemptRecord& attempt) {
  if (Job* job = state.find(attempt.job)) {
    const auto task = job->task_records.find(attempt.task);
    if (task != job->task_records.end() && task->second.latest == attempt.id) {
      job->queued.erase(attempt.task);
    }
  }
  if (attempt.passage) {
    state.grid.queued.erase(attempt.id);
    state.grid.offered.erase(attempt.id);
    return std::nullopt;
  }
  auto entry = state.engines[attempt.lead].lodgers.extract(attempt.id);
  return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
}

// A refusal is the engine's word on the job, so it is not asked again if anywhere else will do.
bool shun(Turn& turn, Job& job, const std::string& engine) {
  Terms terms = job.terms;
  std::vector<std::string>& shunned = terms.request.not_on_nodes;
  const bool is_new = !lists(shunned, engine);
  if (is_new) shunned.push_back(engine);
  sched::Prospects prospects;
  turn.state.matchmaker.review(sched::profile_of(turn.state.policy(), job.record.user, terms),
                               prospects, turn.state.hosts, turn.now);
  const auto is_there = [&](const sched::Candidate& it) {
    return it.willing && turn.state.hosts.at(it.node).connected;
  };
  const auto nodes = std::max(std::ranges::count_if(prospects.candidates, is_there),
                              std::ranges::count_if(prospects.in_engines, is_there));
  if (nodes < terms.request.nodes) return false;
  if (is_new) turn.set_terms(job, std::move(terms));
  return true;
}

}  // namespace

void list_lodger(SiteState& state, const AttemptRecord& attempt, const sched::Profile& job) {
  if (!attempt.lodging) return;
  if (!attempt.lodging->queued || !attempt.is_current()) {
    std::ignore = unlist(state, attempt);
    return;
  }
  state.jobs.at(attempt.job).queued.insert(attempt.task);
  if (attempt.passage) {
    state.grid.queued.insert(attempt.id);
    if (!attempt.passage->committed) state.grid.offered.insert(attempt.id);
    return;
  }
  sched::Lodger& lodger = state.engines[attempt.lead].lodgers[attempt.id];
  lodger.job = attempt.job;
  lodger.profile = job;
  lodger.since = attempt.start_time;
  lodger.wait.id = attempt.lodging->id;
  lodger.recalled = attempt.lodging->recalled || attempt.orders.stop;
}

void engine_queued(Turn& turn, const EngineQueued& input) {
  AttemptRecord* attempt = turn.state.led_by(input.engine, input.attempt);
  if (attempt == nullptr || !attempt->is_queued() || !attempt->is_current()) return;
  note_id(turn, *attempt, input.wait.id);
  sched::Engine& engine = turn.state.engines.at(input.engine);
  sched::Lodger& lodger = engine.lodgers.at(input.attempt);
  lodger.wait = input.wait;
  if (input.wait.start) engine.quotes[lodger.profile] = {*input.wait.start, turn.now};
}

void engine_started(Turn& turn, const EngineStarted& input) {
  AttemptRecord* found = turn.state.led_by(input.engine, input.attempt);
  if (found == nullptr) return;
  AttemptRecord& attempt = *found;
  note_id(turn, attempt, input.id);
  if (!attempt.lodging || !attempt.lodging->queued) return;
  Lodging& lodging = *attempt.lodging;

  const Instant start = std::max(attempt.start_time, std::min(input.time, turn.now));
  if (const auto lodger = unlist(turn.state, attempt); lodger && lodger->at_once) {
    sched::Engine& engine = turn.state.engines.at(input.engine);
    // One long wait says more about the engine's queue than about its pace.
    const Duration seen = std::min(start - lodger->since, 4 * engine.latency + Seconds{1});
    engine.latency += (seen - engine.latency) / 4;
  }
  lodging.queued = lodging.recalled = false;
  attempt.nodes = input.nodes;
  if (attempt.actual) attempt.actual->wait += start - attempt.start_time;
  attempt.start_time = start;
  leave_queue(turn, attempt);
}

void leave_queue(Turn& turn, AttemptRecord& attempt) {
  restart_clock(turn, attempt);
  if (!attempt.is_current()) return;
  Job& job = turn.state.jobs.at(attempt.job);
  if (!attempt.orders.stop) suspend_with_job(turn, job, attempt);
  note_start(turn, job, attempt);
}

void recall(Turn& turn, AttemptRecord& attempt, const std::string& why) {
  if (!attempt.lodging || attempt.orders.stop || std::exchange(attempt.lodging->recalled, true)) {
    return;
  }
  attempt.stopped_by = why;
  if (!attempt.passage) turn.state.engines.at(attempt.lead).lodgers.at(attempt.id).recalled = true;
  turn.store(attempt);
  turn.send({attempt.lead, Recall{attempt.id}});
}

void recall_all(Turn& turn, const Job& job, const IndexSet& tasks, const std::string& why) {
  job.queued.intersection(tasks).for_each(
      [&](TaskIndex task) { recall(turn, current_attempt(turn, job, task), why); });
}

void review_lodgers(Turn& turn) {
  SiteState& state = turn.state;
  std::erase_if(state.stays, [&](const auto& entry) { return !state.jobs.contains(entry.first); });
  const auto is_empty = [](const auto& entry) { return entry.second.lodgers.empty(); };
  if (std::ranges::all_of(state.engines, is_empty)) return;
  if (turn.now >= state.lodgers_reviewed + kReviewInterval || turn.now < state.lodgers_reviewed) {
    state.lodgers_reviewed = turn.now;
    for (const auto& [attempt, why] : sched::review_lodgers(state, turn.now)) {
      recall(turn, state.attempts.at(attempt), why);
    }
  }
  state.review_by(state.lodgers_reviewed + kReviewInterval);
}

void end_lodging(Turn& turn, const AttemptRecord& attempt, const Outcome& outcome) {
  std::ignore = unlist(turn.state, attempt);
  turn.store(AttemptWithdrawn{attempt.id});
  Job* job = attempt.is_current() ? turn.state.find(attempt.job) : nullptr;
  if (job == nullptr) return;
  TaskRecord& task = job->task_records.at(attempt.task);
  --task.attempts;
  const auto stays = [&](const std::string& message) {
    if (!message.empty()) turn.log(job->ref(attempt.task), "withdrawn", message);
    turn.store(task);
    turn.touch(*job);
  };
  if (attempt.fate == Fate::cancel) return meet_fate(turn, *job, attempt, outcome);
  broker_afresh(turn.state, *job);
  if (attempt.passage) {
    if (const auto message = came_back(turn, *job, attempt, outcome)) stays(*message);
    return;
  }

  const Lodging lodging = attempt.lodging.value_or(Lodging{});
  if (outcome.reason == Reason::withdrawn || lodging.recalled || attempt.orders.stop) {
    const std::string& why = lodging.recalled ? attempt.stopped_by : outcome.message;
    return stays(lodging.id.empty() ? "" : fmt::format("from engine {}: {}", attempt.engine, why));
  }
  // The engine's operator has deleted it.
  if (const sched::Slot* slot = turn.state.kept_slot(job->terms.slot);
      slot != nullptr && outcome.reason == Reason::refused &&
      lower(outcome.message).find("reservation") != std::string::npos) {
    close_slot(turn, SlotKey{slot->key}, ReservationState::cancelled, outcome.message);
    return stays(outcome.message);
  }
  if ((outcome.reason == Reason::forgotten && ++task.losses < kMaxLosses) ||
      (outcome.reason == Reason::refused && shun(turn, *job, attempt.engine))) {
    return stays(outcome.message);
  }
  job->record.engine = attempt.engine;
  const Reason reason =
      outcome.reason == Reason::damaged_record ? Reason::damaged_record : Reason::engine;
  end_task(turn, *job, attempt.task, {State::failed, reason, outcome.message}, turn.now);
}

}  // namespace sheaf::core
