#include "core/rounds.h"

#include <algorithm>

#include "broker/delivery.h"
#include "broker/hospitality.h"
#include "core/admission.h"
#include "core/attempts.h"
#include "core/awards.h"
#include "core/grid_views.h"
#include "core/quotes.h"
#include "core/shortlist.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

using namespace std::chrono_literals;
using Purpose = Round::Purpose;

constexpr Duration kPatience = 2s;
constexpr std::size_t kMostOffersOfAPeer = 256;

void rule_out(Round& round, const Peer& peer, std::string_view why) {
  round.bids.push_back({peer.id, {.site = peer.name, .objection = std::string(why)}});
}

// The site's own offer comes first unless another is better by enough for the job to leave.
void rank_for_plan(std::vector<broker::Bid>& bids, Brokerage aim) {
  broker::sort_bids(bids, aim);
  const auto own = std::ranges::find(bids, NodeId{}, &broker::Bid::peer);
  if (own->offer.delivery && broker::award(bids, {&*own}, 1, aim).empty())
    std::rotate(bids.begin(), own, own + 1);
}

void close(Turn& turn, Round round) {
  for (const NodeId id : round.awaited) {
    const auto peer = turn.state.grid.peers.find(id);
    if (peer != turn.state.grid.peers.end())
      rule_out(round, peer->second, "it has not answered in time");
  }
  if (round.purpose == Purpose::plan) {
    rank_for_plan(round.bids, turn.state.policy().broker);
    return turn.send(
        {NodeId{}, Planned{round.number, views_of(round.bids, round.ask.card.terms.request)}});
  }
  if (round.purpose != Purpose::relay) return act_on_round(turn, std::move(round));
  peer::Quote quote{round.number, round.missing_bytes};
  for (broker::Bid& bid : round.bids) {
    if (bid.peer != round.asker) quote.offers.push_back(std::move(bid.offer));
  }
  turn.tell(round.asker, std::move(quote));
}

// Asks the next few, or all for a plan. Closes the round once there is an offer or nobody is left.
void carry_on(Turn& turn, Round round) {
  Grid& grid = turn.state.grid;
  const peer::Ask& ask = round.ask;
  const Request& request = ask.card.terms.request;
  const auto is_offer = [](const broker::Bid& bid) {
    return bid.peer != NodeId{} && bid.offer.delivery;
  };
  const AttemptRecord* lodged = turn.state.find(round.lodged.value_or(AttemptId{}));
  if (std::ranges::any_of(round.bids, is_offer)) round.unasked.clear();
  for (; !round.unasked.empty() &&
         (round.awaited.size() < kPeersAtOnce || round.purpose == Purpose::plan);
       round.unasked.pop_back()) {
    const auto peer = grid.peers.find(round.unasked.back());
    if (peer == grid.peers.end() || !peer->second.connected) continue;
    peer::Ask own = ask;
    own.card.terms.request.sites = wishes_for(turn.state.policy(), peer->second, request.sites);
    if (lodged != nullptr && lodged->lead == peer->first) own.ticket = lodged->id;
    turn.tell(peer->first, std::move(own));
    round.awaited.insert(peer->first);
  }
  if (round.awaited.empty()) return close(turn, std::move(round));
  round.opened = turn.now;
  grid.wake_by(turn.now + ask.patience);
  const std::uint64_t question = ask.question;
  grid.rounds.emplace(question, std::move(round));
}

void open(Turn& turn, Round round) {
  Grid& grid = turn.state.grid;
  const peer::Card& card = round.ask.card;
  round.ask.question = ++grid.questions;
  round.opened = turn.now;
  for (const auto& [id, peer] : grid.peers) {
    if (std::ranges::count(card.route, peer.site_id) > 0) continue;
    const auto why = obstacle_at(turn.state, peer, card.terms.request);
    why ? rule_out(round, peer, *why) : round.unasked.push_back(id);
  }
  if (round.unasked.size() > kPeersAtOnce) shortlist(round.unasked, turn.state, round);
  carry_on(turn, std::move(round));
}

peer::Card card_of(SiteState& state, const User& user, const Terms& terms) {
  return {
      .user = user.name,
      .terms = broker::for_abroad(terms),
      .route = {state.grid.id},
      .run = expected_run(state, user, terms),
      .results_bytes = state.habits_of(user.name).results_bytes(sched::hash_of_name(terms.name))};
}

// The job as a peer is to see it, but for SiteWishes, which wishes_for() adapts.
peer::Card card_for(Turn& turn, const Job& job) {
  peer::Card card = card_of(turn.state, job.record.user, job.terms);
  card.waited = turn.now - waiting_since(turn.state, job);
  if (const Visit* visit = turn.state.grid.visit(job.id())) {
    card.route.insert(card.route.begin(), visit->route.begin(), visit->route.end());
    card.run = visit->run;
    card.results_bytes = visit->results_bytes;
  }
  return card;
}

// A peer's numbers may be anything.
void make_sane(SiteOffer& offer) {
  if (offer.delivery) {
    Delivery& it = *offer.delivery;
    for (Duration* part : {&it.stage_in, &it.wait, &it.run, &it.stage_out})
      *part = sched::scaled(*part, 1);
  }
  if (!offer.delivery && !offer.objection) offer.objection = "it makes no offer";
  if (!(offer.pace > 0)) offer.pace = 1;
  offer.later_waits.resize(std::min<std::size_t>(offer.later_waits.size(), broker::kMostStarts));
}

void add_bid(const SiteState& state, Round& round, const Peer& peer, SiteOffer offer,
             std::int64_t missing_bytes) {
  make_sane(offer);
  const SiteWishes& wishes = round.ask.card.terms.request.sites;
  if (offer.site.empty()) {
    offer.site = peer.name;
  } else {
    offer.via = peer.name;
  }
  if (const auto why = broker::ruled_out(wishes_for(state.policy(), peer, wishes), offer.site)) {
    if (offer.delivery) offer.objection = *why;
    offer.delivery.reset();
  }
  // A peer that is beyond a gateway too has answered for itself.
  const auto is_it = [&](const auto& entry) { return entry.second.name == offer.site; };
  if (offer.via && !offer.delivery && std::ranges::any_of(state.grid.peers, is_it)) return;
  offer.missing_bytes = std::max(offer.missing_bytes, missing_bytes);
  if (offer.delivery) {
    broker::add_journey(*offer.delivery, peer.link, missing_bytes, round.ask.card.results_bytes);
    offer.delivery = broker::corrected(*offer.delivery, peer.corrections);
    for (Duration& wait : offer.later_waits) wait = broker::corrected(wait, peer.corrections.wait);
  }
  const bool preferred = lists(wishes.preferred, offer.site) || lists(wishes.preferred, peer.name);
  round.bids.push_back({peer.id, std::move(offer), preferred});
}

}  // namespace

std::optional<std::string_view> obstacle_at(const SiteState& state, const Peer& peer,
                                            const Request& request) {
  if (!request.portable)
    return "the job runs in place, so only where its files are; --portable lets it travel";
  if (state.policy().broker == Brokerage::alone || !state.policy().for_peer(peer.name).send) {
    return "this site sends it no jobs";
  }
  if (lists(request.sites.never, peer.name) || !peer.capability.is_gateway) {
    if (const auto why = broker::ruled_out(request.sites, peer.name)) return why;
  }
  if (!peer.connected || !peer.heard) return "it cannot be reached";
  if (peer.slow) return "it has stopped answering";
  if (!peer.heard->welcomes) return "it takes no jobs from this site";
  return std::nullopt;
}

// To name a gateway is to name all that lies beyond it.
SiteWishes wishes_for(const Policy& policy, const Peer& peer, SiteWishes wishes) {
  if (lists(wishes.only, peer.name)) wishes.only.clear();
  for (const PeerPolicy& site : policy.peers) {
    if (!site.send && site.name != kAnyPeer && !lists(wishes.never, site.name))
      wishes.never.push_back(site.name);
  }
  return wishes;
}

void open_round(Turn& turn, const Job& job, std::optional<AttemptId> lodged) {
  turn.state.grid.trails[job.id()].asking = true;
  const TaskIndex task = lodged ? turn.state.attempts.at(*lodged).task : job.first_eligible();
  open(turn, {.purpose = lodged ? Purpose::move : Purpose::place,
              .job = job.id(),
              .lodged = lodged,
              .ask = {.card = card_for(turn, job),
                      .tasks = lodged ? 1 : turn.ready_tasks(job),
                      .patience = kPatience,
                      .cargo_of = TaskRef{job.id(), task}}});
}

Result<Reply> plan(Turn& turn, const Plan& input) {
  const User& user = input.actor.user;
  const auto trial =
      std::make_shared<Submission>(Submission{.dry_run = true, .terms = input.request.terms});
  trial->terms.dependencies.clear();
  Result<Reply> reply = submit(turn, {input.actor, trial});
  // Of a job that is too large, each site can say by how much.
  const bool is_too_large = !reply && reply.error().message.starts_with(kCouldNeverRun);
  if (!reply && (!is_too_large || turn.state.grid.peers.empty())) return reply;
  const Terms& terms = reply ? *reply->terms : trial->terms;
  Round round{.purpose = Purpose::plan,
              .number = input.number,
              .ask = {.card = card_of(turn.state, user, terms),
                      .patience = kPatience,
                      .cargo = input.request.cargo}};
  round.bids.push_back(
      own_bid(turn.state, terms.request,
              reply ? quote(turn, {&user, &terms, round.ask.card.run, turn.now}, 1).offer
                    : SiteOffer{.objection = reply.error().message}));
  open(turn, std::move(round));
  return Reply{};
}

void relay(Turn& turn, NodeId asker, const peer::Ask& ask, std::int64_t missing_bytes,
           const User& user, const Terms& terms) {
  Round round{.purpose = Purpose::relay,
              .asker = asker,
              .number = ask.question,
              .ask = ask,
              .missing_bytes = missing_bytes};
  round.ask.card.user = user.name;
  round.ask.card.terms = broker::for_abroad(terms);
  round.ask.card.route.push_back(turn.state.grid.id);
  round.ask.patience = std::clamp(ask.patience, Duration{}, kPatience) * 3 / 4;
  round.ask.ticket.reset();
  const Visit* visit = ask.ticket ? turn.state.grid.visit({asker, *ask.ticket}) : nullptr;
  const Job* job = visit != nullptr ? turn.state.find(visit->job) : nullptr;
  if (job != nullptr && !job->queued.empty()) round.lodged = current_attempt(turn, *job, 0).id;
  // A site that has refused the visitor here is no place for it, whatever it would offer.
  if (job != nullptr) round.ask.card.terms.request.sites.never = job->terms.request.sites.never;
  open(turn, std::move(round));
}

void quote_heard(Turn& turn, Peer& peer, const peer::Quote& quote) {
  std::map<std::uint64_t, Round>& rounds = turn.state.grid.rounds;
  const auto found = rounds.find(quote.question);
  if (found == rounds.end() || found->second.awaited.erase(peer.id) == 0) return;
  Round& round = found->second;
  if (!peer.capability.is_gateway)
    broker::learn(peer.link, {.round_trip = turn.now - round.opened});
  if (quote.offers.empty()) rule_out(round, peer, "it has no nodes, and no other peers");
  for (const SiteOffer& offer :
       std::span(quote.offers).first(std::min(quote.offers.size(), kMostOffersOfAPeer))) {
    add_bid(turn.state, round, peer, offer, std::max<std::int64_t>(quote.missing_bytes, 0));
  }
  if (round.purpose == Purpose::move &&
      std::ranges::count(round.bids, peer.id, &broker::Bid::peer) == 0)
    rule_out(round, peer, "no site beyond it would take the job");
  if (round.awaited.empty()) carry_on(turn, std::move(rounds.extract(found).mapped()));
}

void excuse_from_rounds(Turn& turn, const Peer& peer) {
  for (auto& [question, round] : turn.state.grid.rounds) {
    // A task is not recalled from a peer for that alone.
    if (round.awaited.erase(peer.id) > 0 && round.purpose != Purpose::move)
      rule_out(round, peer, "it cannot be reached");
  }
}

void close_rounds(Turn& turn) {
  Grid& grid = turn.state.grid;
  const auto is_there = [&](NodeId id) {
    return grid.peers.contains(id) && grid.peers.at(id).connected;
  };
  for (auto at = grid.rounds.begin(); at != grid.rounds.end();) {
    const Round& round = at->second;
    const Instant deadline = round.opened + round.ask.patience;
    if (turn.now >= round.opened && turn.now < deadline &&
        std::ranges::any_of(round.awaited, is_there)) {
      grid.wake_by(deadline);
      ++at;
      continue;
    }
    for (const NodeId id : round.awaited) {
      if (is_there(id)) grid.peers.at(id).slow = true;
    }
    close(turn, std::move(grid.rounds.extract(at++).mapped()));
  }
}

}  // namespace sheaf::core
