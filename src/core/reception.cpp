#include "core/reception.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "broker/hospitality.h"
#include "core/admission.h"
#include "core/attempts.h"
#include "core/quotes.h"
#include "core/rounds.h"
#include "model/limits.h"
#include "model/patterns.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

constexpr Seconds kHoldTime{15};
constexpr std::size_t kMostHolds = 4096;

// A gateway is no way round what the policy says of a site behind it.
Result<void> check_route(const SiteState& state, const peer::Card& card) {
  if (card.route.size() < 2) return {};
  for (const auto& [id, peer] : state.grid.peers) {
    if (std::find(card.route.begin(), card.route.end() - 1, peer.site_id) == card.route.end() - 1)
      continue;
    return fail(ErrorCode::forbidden,
                fmt::format("it takes the jobs of its peer {} only directly", peer.name));
  }
  const auto names = split(card.user, '@');
  for (const std::string_view name : std::span(names).subspan(1)) {
    const PeerPolicy* policy = find_named(state.policy().peers, name);
    if (policy != nullptr && policy->share == Sharing::none)
      return fail(ErrorCode::forbidden, "it shares nothing with site " + policy->name);
  }
  return {};
}

// A peer can name only its own reservations, and only for the user whose they are.
Result<void> take_seat(const SiteState& state, NodeId peer, const peer::Card& card,
                       Promise& promise) {
  Terms& terms = promise.terms;
  if (!terms.slot) {
    terms.company.reset();
    terms.reservation.clear();
    return {};
  }
  terms.slot->home = peer;
  const sched::Slot* slot = state.kept_slot(terms.slot);
  if (slot == nullptr || card.route.size() != 1 || !slot->user.is(promise.user))
    return invalid("it keeps no slot for reservation " + terms.reservation);
  terms.queue = slot->terms.queue;
  terms.routed = false;
  return {};
}

// It is only a label here, since the job's home sees to the allocation.
std::string as_named_here(const std::string& project, const std::string& sender,
                          const std::string& own) {
  const std::size_t at = project.rfind('@');
  if (at == std::string::npos) return project.empty() ? "" : project + "@" + lower(sender);
  return same_name(project.substr(at + 1), own) ? project.substr(0, at) : project;
}

Subject subject_of(const Turn& turn, const Promise& promise, const peer::Card& card) {
  return {&promise.user, &promise.terms, card.run, turn.now - sched::scaled(card.waited, 1)};
}

SiteOffer quote_for_visitor(Turn& turn, const Visit& visit) {
  const Job* job = turn.state.find(visit.job);
  if (job == nullptr || visit.landing) return {.delivery = Delivery{}};
  if (job->terms.request.sites.must_leave) return {.objection = "it is no longer a gateway"};
  if (!job->queued.empty()) return quote(turn, current_attempt(turn, *job, 0), visit.run);
  if (job->tasks(State::pending).empty()) return {.objection = "it holds the job"};
  return quote(turn, {&job->record.user, &job->terms, visit.run, visit.since, visit.job}, 1).offer;
}

// Its user may be part of a path.
bool is_sound(const Origin& origin) {
  return is_plain_part(origin.user) && printable(origin.user) == origin.user &&
         std::ssize(origin.user) <= kMaxNameBytes && origin.attempt > 0 &&
         origin.array.value_or(IndexSet(0)).contains(origin.task);
}

Result<Submission> submission_of(const Promise& promise, const peer::Commit& commit) {
  const Payload payload = commit.payload.value_or(Payload{});
  Submission submission{.terms = promise.terms,
                        .program = commit.program,
                        .script = payload.script,
                        .environment = payload.environment,
                        .rows = commit.rows};
  if (!commit.program.origin || !is_sound(*commit.program.origin)) {
    return invalid("the job does not say where it is from");
  }
  SHEAF_TRY(check(submission));
  return submission;
}

}  // namespace

Result<Promise> assess(Turn& turn, const PeerSaid& said, const peer::Card& card) {
  SiteState& state = turn.state;
  const Peer& peer = state.grid.peers.at(said.peer);
  if (state.stopping) return fail(ErrorCode::conflict, "it is stopping");
  SHEAF_TRY(
      broker::check_welcome(state.policy().for_peer(peer.name), card, state.grid.id, turn.now));
  SHEAF_TRY(check_route(state, card));
  Promise promise{said.account ? said.account->user : broker::guest_from(peer, card.user),
                  broker::for_abroad(card.terms)};
  Terms& terms = promise.terms;
  terms.peer = peer.name;
  terms.project = as_named_here(terms.project, peer.name, state.grid.name);
  if (said.account) terms.groups = said.account->groups;
  terms.groups.push_back("site:" + peer.name);
  // They are in the sender's names, and it has seen to them. A gateway's own peers are another
  // matter, and any nodes that it gains meanwhile are not what the sender chose.
  if (!state.hosts.empty()) terms.request.sites = {};
  terms.request.sites.must_leave = state.hosts.empty();
  SHEAF_TRY(take_seat(state, said.peer, card, promise));
  terms = SHEAF_TRY(admit_visitor_or_slot(turn, promise.user, terms));
  return promise;
}

void refuse_ticket(Turn& turn, const Ticket& ticket, Reason reason, std::string why) {
  turn.tell(ticket.first,
            peer::Report{.ticket = ticket.second,
                         .state = State::cancelled,
                         .outcome = Outcome{.reason = reason, .message = std::move(why)}});
}

void ask_heard(Turn& turn, const PeerSaid& said, const peer::Ask& ask) {
  peer::Quote answer{ask.question,
                     std::max(ask.cargo.bytes, said.cached_bytes) - said.cached_bytes};
  const Visit* visit = ask.ticket ? turn.state.grid.visit({said.peer, *ask.ticket}) : nullptr;
  const bool is_gateway = turn.state.hosts.empty();
  if (visit != nullptr && (!is_gateway || visit->landing)) {
    answer.offers.push_back(quote_for_visitor(turn, *visit));
  } else if (const auto promise = assess(turn, said, ask.card); !promise) {
    answer.offers.push_back({.objection = promise.error().message});
  } else if (is_gateway) {
    return relay(turn, said.peer, ask, answer.missing_bytes, promise->user, promise->terms);
  } else {
    answer.offers.push_back(quote(turn, subject_of(turn, *promise, ask.card), ask.tasks).offer);
  }
  turn.tell(said.peer, std::move(answer));
}

void offer_heard(Turn& turn, const PeerSaid& said, const peer::Offer& offer) {
  Grid& grid = turn.state.grid;
  const Ticket ticket{said.peer, offer.ticket};
  const auto decline = [&](std::string why) {
    turn.tell(said.peer, peer::Decline{offer.ticket, std::move(why)});
  };
  if (grid.tickets.contains(ticket)) return decline("it has had this ticket before");
  if (grid.holds.size() >= kMostHolds) return decline("it has too many offers at once");
  auto promise = assess(turn, said, offer.card);
  if (!promise) return decline(promise.error().message);
  if (!turn.state.hosts.empty()) {
    // Asked again, because other brokers may have been told the same and been quicker.
    const SiteOffer now = quote(turn, subject_of(turn, *promise, offer.card), 1).offer;
    if (!now.delivery) return decline(now.objection.value_or(""));
    if (offer.longest_wait && now.delivery->wait > *offer.longest_wait)
      return decline("its room has been taken");
  }
  promise->card = offer.card;
  promise->until = turn.now + kHoldTime;
  grid.holds.insert_or_assign(ticket, *std::move(promise));
  turn.tell(said.peer, peer::Accept{offer.ticket});
}

void commit_heard(Turn& turn, NodeId peer, const peer::Commit& commit) {
  Grid& grid = turn.state.grid;
  const Ticket ticket{peer, commit.ticket};
  if (grid.tickets.contains(ticket)) return;
  const auto hold = grid.holds.extract(ticket);
  if (!hold || hold.mapped().until < turn.now || turn.state.stopping) {
    return refuse_ticket(turn, ticket, Reason::withdrawn, "its hold had lapsed");
  }
  const Promise& promise = hold.mapped();
  auto submission = submission_of(promise, commit);
  if (!submission) return refuse_ticket(turn, ticket, Reason::refused, submission.error().message);
  if (const auto still = admit_visitor_or_slot(turn, promise.user, promise.terms); !still) {
    return refuse_ticket(turn, ticket, Reason::withdrawn, still.error().message);
  }
  const Job& job = enqueue(turn, promise.user, promise.terms,
                           std::make_shared<Submission>(*std::move(submission)));
  const peer::Card& card = promise.card;
  const VisitRecord visit{.job = job.id(),
                          .peer = peer,
                          .ticket = commit.ticket,
                          .route = card.route,
                          .run = sched::scaled(card.run, 1),
                          .results_bytes = card.results_bytes,
                          .since = subject_of(turn, promise, card).since};
  grid.visits.emplace(job.id(), Visit{visit});
  grid.tickets.emplace(ticket, job.id());
  grid.arriving.insert(job.id());
  turn.store(visit);
  turn.send({peer, FetchInputs{job.id()}});
}

void drop_lapsed_holds(Turn& turn) {
  Grid& grid = turn.state.grid;
  std::erase_if(grid.holds, [&](const auto& entry) {
    // Its sender may have committed, in a message that could not be read.
    if (entry.second.until <= turn.now)
      refuse_ticket(turn, entry.first, Reason::withdrawn, "its hold had lapsed");
    return entry.second.until <= turn.now;
  });
  for (const auto& [ticket, hold] : grid.holds) grid.wake_by(hold.until);
}

}  // namespace sheaf::core
