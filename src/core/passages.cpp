#include "core/passages.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/node_names.h"
#include "broker/delivery.h"
#include "core/accounts.h"
#include "core/attempts.h"
#include "core/lodging.h"
#include "core/nodes.h"
#include "core/outcomes.h"
#include "core/quotes.h"
#include "core/rounds.h"
#include "core/visits.h"
#include "core/wishes.h"
#include "model/limits.h"
#include "sched/objection.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

// Well within the time for which the peer holds the room.
constexpr Seconds kOfferPatience{5};

AttemptRecord* passage_at(SiteState& state, NodeId peer, AttemptId ticket) {
  AttemptRecord* attempt = state.led_by(peer, ticket);
  return attempt != nullptr && attempt->passage ? attempt : nullptr;
}

bool is_committed(const AttemptRecord& attempt) {
  return attempt.passage && attempt.passage->committed;
}

void withdraw(Turn& turn, AttemptId id, std::string why) {
  end_attempt(turn, id,
              {.reason = Reason::withdrawn, .message = std::move(why), .end_time = turn.now});
}

// More of an array's tasks may follow one that has got somewhere.
void note_progress(SiteState& state, const AttemptRecord& attempt) {
  const auto trail = state.grid.trails.find(attempt.job);
  if (trail == state.grid.trails.end()) return;
  trail->second.rebuffs = 0;
  if (state.jobs.at(attempt.job).is_array()) state.grid.due.insert(attempt.job);
}

void land(Turn& turn, AttemptRecord& attempt, const Landing& landing, const peer::Report& report) {
  const Instant start =
      std::max(attempt.start_time, turn.now - sched::scaled(report.since_start, 1));
  const Duration stage_in = std::min(sched::scaled(report.stage_in, 1), start - attempt.start_time);
  attempt.actual = {.stage_in = stage_in, .wait = start - attempt.start_time - stage_in};
  attempt.start_time = start;
  attempt.site = landing.site.empty() ? turn.state.grid.peers.at(attempt.lead).name : landing.site;
  attempt.engine = landing.engine;
  attempt.provision = credible(landing.provision, attempt.request);
  // The first may be part of its results' paths.
  if (!landing.nodes.empty() && std::ranges::all_of(landing.nodes, is_node_name) &&
      !landing.nodes.front().starts_with('.'))
    attempt.nodes = landing.nodes;
  if (is_score(landing.pace)) sched::set_pace(attempt.request, landing.pace);
  attempt.request.time = landing.time_limit;
  if (landing.time_limit)
    attempt.request.time = std::clamp(*landing.time_limit, Seconds{1}, kMaxTime);
  attempt.longest_limit = attempt.orders.time_limit = attempt.request.time;
  if (attempt.lodging) attempt.lodging->queued = attempt.lodging->recalled = false;
  leave_queue(turn, attempt);
  note_progress(turn.state, attempt);
}

// Gives false if that leaves the job nowhere to run.
bool shun(Turn& turn, Job& job, const std::string& site) {
  Terms terms = job.terms;
  SiteWishes& wishes = terms.request.sites;
  const bool is_new = !lists(wishes.never, site);
  if (is_new) wishes.never.push_back(site);
  const SiteState& state = turn.state;
  const bool may_stay = !state.hosts.empty() && !wishes.must_leave &&
                        !sched::objection(job.profile(state.policy()), state.hosts);
  const Visit* visit = state.grid.visit(job.id());
  if (!may_stay &&
      !has_peer_for(state, terms, visit != nullptr ? visit->route : std::vector<std::string>()))
    return false;
  if (is_new) turn.set_terms(job, std::move(terms));
  return true;
}

// An attempt that the host has taken the nodes from runs again, as it would have here.
Outcome as_meant_here(Turn& turn, AttemptRecord& attempt, Outcome outcome) {
  if (outcome.reason != Reason::preempted && outcome.reason != Reason::refused) return outcome;
  Job* job = attempt.is_current() ? turn.state.find(attempt.job) : nullptr;
  const std::string peer = turn.state.grid.peers.at(attempt.lead).name;
  const bool may_rerun = job != nullptr && job->terms.requeue &&
                         (outcome.reason == Reason::preempted || shun(turn, *job, peer));
  outcome.message = fmt::format("at site {}: {}", attempt.site, outcome.message);
  if (may_rerun && attempt.fate == Fate::outcome) {
    attempt.fate = Fate::preempt;
    attempt.stopped_by = outcome.message;
  }
  outcome.reason = may_rerun ? Reason::preempted : Reason::peer;
  return outcome;
}

}  // namespace

void start_passage(Turn& turn, Job& job, const broker::Award& award, peer::Card card,
                   const std::string& puller, std::optional<Duration> at_home) {
  SiteState& state = turn.state;
  const Peer& peer = state.grid.peers.at(award.bid->peer);
  const AttemptId id = take_next(state.counters.attempt);
  const TaskRecord& task = next_task(turn, job, id);
  const std::string& site = award.bid->offer.site;
  AttemptRecord attempt{
      .id = id,
      .job = job.id(),
      .task = task.index,
      .task_number = task.number,
      .number = task.attempts,
      .lead = peer.id,
      .nodes = {site},
      .lodging = Lodging{job.record.user.uid},
      .passage = Passage{.expected_start = turn.now + award.delivery.stage_in + award.delivery.wait,
                         .pulled = puller == peer.name},
      .site = site,
      .offer = award.delivery,
      .request = job.terms.request,
      .queue = job.terms.queue,
      .ready_time = waiting_since(state, job),
      .start_time = turn.now,
      .resumption = task.resumption,
      .at_home = at_home};
  open_account(state, job, attempt, nullptr);
  card.terms.request.sites = wishes_for(state.policy(), peer, job.terms.request.sites);
  peer::Offer offer{id, std::move(card)};
  if (award.longest_wait)
    offer.longest_wait = broker::uncorrected(*award.longest_wait, peer.corrections.wait);
  turn.tell(peer.id, std::move(offer));
  turn.store(attempt);
  turn.store(task);
  renew_lease(state, state.attempts.emplace(id, std::move(attempt)).first->second);
  turn.touch(job);
}

void accept_heard(Turn& turn, NodeId peer, const peer::Accept& accept) {
  AttemptRecord* attempt = passage_at(turn.state, peer, accept.ticket);
  if (attempt == nullptr) return turn.tell(peer, Recall{accept.ticket});
  if (!attempt->passage || attempt->passage->committed) return;
  // The peer has been told as much already.
  if (attempt->orders.stop || attempt->lodging.value_or(Lodging{}).recalled)
    return withdraw(turn, accept.ticket, "");
  attempt->passage->committed = true;
  turn.state.grid.offered.erase(accept.ticket);
  turn.store(*attempt);
  turn.tell(peer, peer::Commit{accept.ticket});
  const Delivery offer = attempt->offer.value_or(Delivery{});
  turn.log(turn.state.jobs.at(attempt->job).ref(attempt->task),
           attempt->passage->pulled ? "pulled" : "sent",
           fmt::format("{} site {}, which expects to deliver it in {}",
                       attempt->passage->pulled ? "by" : "to", turn.state.grid.peers.at(peer).name,
                       in_words(std::chrono::ceil<Seconds>(offer.total()))));
}

void decline_heard(Turn& turn, NodeId peer, const peer::Decline& decline) {
  const AttemptRecord* attempt = passage_at(turn.state, peer, decline.ticket);
  if (attempt != nullptr && !is_committed(*attempt)) withdraw(turn, decline.ticket, decline.why);
}

void report_heard(Turn& turn, NodeId peer, const peer::Report& report) {
  AttemptRecord* attempt = passage_at(turn.state, peer, report.ticket);
  if (attempt != nullptr && attempt->lodging && is_committed(*attempt)) {
    if (report.job && attempt->lodging->id.empty()) {
      attempt->lodging->id = std::to_string(raw(*report.job));
      turn.store(*attempt);
    }
    std::set<AttemptId>& restrained = turn.state.grid.peers.at(peer).restrained;
    restrained.erase(report.ticket);
    if (report.state == State::held || report.state == State::suspended)
      restrained.insert(report.ticket);
    if (report.state == State::held) turn.state.grid.stirred = true;
    if (report.landing && attempt->is_queued()) land(turn, *attempt, *report.landing, report);
    if (!attempt->is_queued() && report.state == State::running)
      beginning_reported(turn, {peer, report.ticket});
    if (Visit* visit = turn.state.grid.visit(attempt->job); visit != nullptr && !report.outcome)
      report_visit(turn, *visit);
  }
  if (!report.outcome) return;
  link::Ended ended{report.ticket, *report.outcome};
  ended.outcome.end_time = turn.now - sched::scaled(report.since_end, 1);
  passage_ended(turn, peer, ended);
}

void passage_ended(Turn& turn, NodeId peer, const link::Ended& ended) {
  AttemptRecord* attempt = passage_at(turn.state, peer, ended.attempt);
  if (attempt == nullptr) return turn.tell(peer, link::Stored{ended.attempt});
  // A failed commit has undone its start, and broken the link. The next one reports both again.
  if (attempt->is_queued() && !ended.outcome.results.empty()) return;
  turn.state.grid.peers.at(peer).restrained.erase(ended.attempt);
  Outcome outcome = ended.outcome;
  outcome.usage.run_time = sched::scaled(outcome.usage.run_time, 1);
  if (!attempt->is_queued()) {
    if (outcome.exit_code && !attempt->run_time_from) {
      attempt->run_time_from =
          std::max(attempt->start_time, outcome.end_time - outcome.usage.run_time);
    }
    note_progress(turn.state, *attempt);
    outcome = as_meant_here(turn, *attempt, std::move(outcome));
  }
  end_attempt(turn, ended.attempt, std::move(outcome));
  turn.tell(peer, link::Stored{ended.attempt});
}

void reconcile_passages(Turn& turn, NodeId peer, const std::vector<AttemptId>& tickets) {
  std::set<AttemptId> held(tickets.begin(), tickets.end());
  std::vector<AttemptId> gone;
  for (const auto& [id, attempt] : turn.state.attempts) {
    if (!attempt.passage || attempt.lead != peer) continue;
    if (held.erase(id) == 0) {
      gone.push_back(id);
      continue;
    }
    turn.tell(peer, link::Steer{id, attempt.orders});
    if (attempt.lodging && attempt.lodging->recalled) turn.tell(peer, Recall{id});
  }
  for (const AttemptId id : gone) {
    const AttemptRecord& attempt = turn.state.attempts.at(id);
    end_attempt(
        turn, id,
        {.reason = attempt.is_queued() ? Reason::withdrawn : Reason::lost,
         .message = attempt.is_queued() ? "it does not have the job"
                                        : fmt::format("site {} no longer has it", attempt.site),
         .end_time = turn.now});
  }
  for (const AttemptId stray : held) turn.tell(peer, link::Steer{stray, {.stop = true}});
}

void drop_lapsed_offers(Turn& turn) {
  Grid& grid = turn.state.grid;
  for (auto at = grid.offered.begin(); at != grid.offered.end();) {
    const AttemptRecord& attempt = turn.state.attempts.at(*at++);
    const Instant deadline = attempt.start_time + kOfferPatience;
    if (turn.state.reaches(attempt) && turn.now >= attempt.start_time && turn.now < deadline) {
      grid.wake_by(deadline);
      continue;
    }
    Peer& peer = grid.peers.at(attempt.lead);
    peer.slow = peer.connected;
    withdraw(turn, attempt.id, "it has not answered");
  }
}

std::optional<std::string> came_back(Turn& turn, Job& job, const AttemptRecord& attempt,
                                     const Outcome& outcome) {
  const std::string peer = turn.state.grid.peers.at(attempt.lead).name;
  const bool was_recalled = attempt.lodging.value_or(Lodging{}).recalled;
  if (was_recalled || attempt.orders.stop) {
    return is_committed(attempt) ? fmt::format("from site {}: {}", peer, attempt.stopped_by) : "";
  }
  const std::string message = fmt::format("site {}: {}", peer, outcome.message);
  if (outcome.reason == Reason::withdrawn) {
    ++turn.state.grid.trails[job.id()].rebuffs;
    return is_committed(attempt) ? "from " + message : "";
  }
  const bool is_bad_seal = outcome.reason == Reason::bad_seal;
  if (!is_bad_seal && shun(turn, job, peer)) return "from " + message;
  end_task(turn, job, attempt.task,
           {State::failed, is_bad_seal ? Reason::bad_seal : Reason::peer, "refused by " + message},
           turn.now);
  return std::nullopt;
}

}  // namespace sheaf::core
