#include "core/visits.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/control.h"
#include "core/outcomes.h"
#include "core/reception.h"

namespace sheaf::core {
namespace {

void order(Turn& turn, const Job& job, Action action, const ControlOptions& options = {}) {
  // What cannot be done to it now has been overtaken by events, which the sender will hear of.
  std::ignore = control(turn, {.actor = {job.record.user},
                               .action = action,
                               .target = {job.id()},
                               .options = options,
                               .from_home = true});
}

bool is_restrained_beyond(const SiteState& state, const Job& visitor) {
  const auto task = visitor.task_records.find(0);
  return task != visitor.task_records.end() &&
         std::ranges::any_of(state.grid.peers, [&](const auto& entry) {
           return entry.second.restrained.contains(task->second.latest);
         });
}

bool is_closed_to(const SiteState& state, const Job& visitor) {
  return state.policy().for_peer(visitor.terms.peer).share == Sharing::none;
}

peer::Report report_of(const Visit& visit, State state, std::optional<Outcome> outcome,
                       Instant now) {
  peer::Report report{visit.ticket, visit.job, state, visit.landing, visit.stage_in};
  if (visit.landing) report.since_start = now - visit.start_time;
  if (outcome) report.since_end = now - outcome->end_time;
  report.outcome = std::move(outcome);
  return report;
}

void forget(Turn& turn, Visit& visit) {
  Grid& grid = turn.state.grid;
  const JobId job = visit.job;
  visit.over = true;
  turn.store(VisitRecord{visit});
  grid.tickets.erase({visit.peer, visit.ticket});
  grid.arriving.erase(job);
  grid.visits.erase(job);
}

std::vector<JobId> visitors_from(const Grid& grid, NodeId peer) {
  std::vector<JobId> jobs;
  for (auto at = grid.tickets.lower_bound({peer, {}});
       at != grid.tickets.end() && at->first.first == peer; ++at) {
    jobs.push_back(at->second);
  }
  return jobs;
}

}  // namespace

void inputs_fetched(Turn& turn, const InputsFetched& input) {
  if (turn.state.grid.arriving.erase(input.job) == 0) return;
  Visit& visit = turn.state.grid.visits.at(input.job);
  Job& job = turn.state.jobs.at(input.job);
  if (!input.opened) {
    const Error& error = input.opened.error();
    const Reason reason = error.field == kSealField ? Reason::bad_seal : Reason::stage_in;
    return end_task(turn, job, 0, {State::failed, reason, error.message}, turn.now);
  }
  if (*input.opened) turn.store(JobContent{job.id(), job.record.user, *input.opened});
  visit.arrival_time = turn.now;
  visit.stage_in = turn.now - job.record.submit_time;
  turn.store(VisitRecord{visit});
  turn.update_backlog(job);
}

void recall_heard(Turn& turn, const Ticket& ticket) {
  Visit* visit = turn.state.grid.visit(ticket);
  if (visit == nullptr) {
    turn.state.grid.holds.erase(ticket);
    return refuse_ticket(turn, ticket, Reason::withdrawn, "it was recalled");
  }
  if (visit->landing || visit->outcome || std::exchange(visit->recalled, true)) return;
  turn.store(VisitRecord{*visit});
  turn.touch(turn.state.jobs.at(visit->job));
}

void steer_heard(Turn& turn, NodeId peer, const link::Steer& steer) {
  const Orders& orders = steer.orders;
  Visit* visit = turn.state.grid.visit({peer, steer.attempt});
  if (visit == nullptr && orders.stop) return recall_heard(turn, {peer, steer.attempt});
  if (visit == nullptr || visit->outcome || visit->stopped) return;
  const Job& job = turn.state.jobs.at(visit->job);
  if (orders.stop) {
    visit->stopped = true;
    visit->dropped = !orders.save;
    turn.store(VisitRecord{*visit});
    return order(turn, job, Action::cancel);
  }
  const AttemptRecord* attempt = turn.state.attempt_of({job.id()});
  if (attempt == nullptr) return;
  if (orders.suspend != attempt->paused)
    order(turn, job, orders.suspend ? Action::suspend : Action::resume);
  if (orders.time_limit &&
      *orders.time_limit < attempt->orders.time_limit.value_or(Seconds::max())) {
    order(turn, job, Action::update, {.amendment = {.time = orders.time_limit}});
  }
  for (std::size_t at = attempt->orders.signals.size(); at < orders.signals.size(); ++at)
    order(turn, job, Action::signal, {.signal = orders.signals[at]});
}

void stored_heard(Turn& turn, const Ticket& ticket) {
  Visit* visit = turn.state.grid.visit(ticket);
  if (visit != nullptr && visit->outcome) forget(turn, *visit);
}

void report_visit(Turn& turn, Visit& visit) {
  const Job* job = turn.state.find(visit.job);
  State state = job != nullptr ? job->record.standing.state : State::completed;
  if (job != nullptr && is_restrained_beyond(turn.state, *job))
    state = visit.landing ? State::suspended : State::held;
  if (std::exchange(visit.told, state) == state) return;
  turn.tell(visit.peer, report_of(visit, state, visit.outcome, turn.now));
}

void resume_visits(Turn& turn, NodeId peer) {
  Grid& grid = turn.state.grid;
  for (const JobId job : visitors_from(grid, peer)) {
    grid.visits.at(job).told.reset();
    report_visit(turn, grid.visits.at(job));
    if (grid.arriving.contains(job)) turn.send({peer, FetchInputs{job}});
  }
}

std::vector<AttemptId> tickets_of(const Grid& grid, NodeId peer) {
  std::vector<AttemptId> tickets;
  for (const JobId job : visitors_from(grid, peer)) tickets.push_back(grid.visits.at(job).ticket);
  return tickets;
}

// If an engine or a further peer has it, that must give it back first.
void give_back_if_recalled(Turn& turn, Job& job, const Visit& visit) {
  if (!visit.recalled || visit.landing || !job.queued.empty()) return;
  turn.move_tasks(job, job.waiting_tasks(),
                  {State::cancelled, Reason::withdrawn,
                   turn.state.stopping             ? "the site is stopping"
                   : is_closed_to(turn.state, job) ? "it has closed to site " + job.terms.peer
                                                   : "taken back by site " + job.terms.peer});
}

void end_visit(Turn& turn, const Job& job, Visit& visit) {
  const Standing& end = job.record.standing;
  if (!visit.outcome)
    visit.outcome = {.reason = end.reason, .message = end.message, .end_time = turn.now};
  Outcome& outcome = *visit.outcome;
  if (end.reason == Reason::cancelled && !visit.stopped) {
    outcome.reason = turn.state.stopping ? Reason::preempted : Reason::refused;
    outcome.message = turn.state.stopping ? "it was stopped" : end.message;
  }
  turn.state.grid.arriving.erase(job.id());
  turn.store(VisitRecord{visit});
}

void send_visitors_back(Turn& turn) {
  for (const auto& [ticket, id] : turn.state.grid.tickets) {
    const Job* job = turn.state.find(id);
    if (job != nullptr && (turn.state.stopping || is_closed_to(turn.state, *job)))
      recall_heard(turn, ticket);
  }
}

std::int64_t results_owed_to(const Grid& grid, NodeId peer) {
  return std::ranges::count_if(visitors_from(grid, peer), [&](JobId id) {
    const Visit& visit = grid.visits.at(id);
    return !visit.stopped && visit.outcome && !visit.outcome->results.empty();
  });
}

void disown_visitors(Turn& turn, NodeId peer) {
  const std::string news = fmt::format("site {} has ended the link", turn.state.grid.name);
  for (const JobId id : visitors_from(turn.state.grid, peer)) {
    const Visit& visit = turn.state.grid.visits.at(id);
    Outcome outcome =
        visit.outcome.value_or(Outcome{.reason = visit.landing ? Reason::lost : Reason::withdrawn,
                                       .message = news,
                                       .end_time = turn.now});
    if (!std::exchange(outcome.results, {}).empty())
      add_complaint(outcome, "its results are lost, because " + news);
    peer::Report report = report_of(visit, State::completed, std::move(outcome), turn.now);
    report.job.reset();  // So it is sent at once, and not behind any results.
    turn.tell(peer, std::move(report));
  }
}

void evict_visitors(Turn& turn, NodeId peer) {
  for (const JobId id : visitors_from(turn.state.grid, peer)) {
    forget(turn, turn.state.grid.visits.at(id));
    if (const Job* job = turn.state.find(id)) order(turn, *job, Action::cancel);
  }
}

void restore_visits(Turn& turn) {
  for (auto& [id, visit] : turn.state.grid.visits) {
    if (visit.outcome) continue;
    if (turn.state.find(id) == nullptr) {
      visit.outcome = {.reason = visit.landing ? Reason::lost : Reason::withdrawn,
                       .message = "its record there was damaged",
                       .end_time = turn.now};
      turn.store(VisitRecord{visit});
    } else if (!visit.arrival_time) {
      turn.state.grid.arriving.insert(id);
    }
  }
  for (auto& [id, job] : turn.state.jobs.open()) {
    if (job.is_visitor() && turn.state.grid.visit(id) == nullptr) order(turn, job, Action::cancel);
  }
}

}  // namespace sheaf::core
