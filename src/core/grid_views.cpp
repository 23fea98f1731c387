#include "core/grid_views.h"

#include <fmt/core.h>

#include "broker/survey.h"
#include "core/rounds.h"
#include "core/summaries.h"
#include "core/visits.h"
#include "sched/pace.h"

namespace sheaf::core {
namespace {

PeerView view_of(const std::string& name, const Capability& capability, const Load& load) {
  return {.name = name,
          .gateway = capability.is_gateway,
          .nodes = capability.nodes,
          .cpus = load.capacity.cpus,
          .free_cpus = load.free.cpus,
          .gpus = load.capacity.gpus,
          .free_gpus = load.free.gpus,
          .waiting = load.waiting,
          .benchmarks = capability.best_scores};
}

PeerView view_of(const SiteState& state, const Peer& peer) {
  const peer::Summary heard = peer.heard.value_or(peer::Summary{});
  PeerView view = view_of(peer.name, peer.capability, heard.load);
  view.state = !peer.heard ? PeerState::down : peer.slow ? PeerState::slow : PeerState::up;
  view.expected_wait = heard.wait;
  view.link = peer.link;
  view.corrections = peer.corrections;
  const PeerPolicy& terms = state.policy().for_peer(peer.name);
  view.terms = {terms.share,  terms.users,       terms.queues,
                terms.limits, terms.user_limits, terms.hours.text};
  view.jobs_here = std::ssize(tickets_of(state.grid, peer.id));
  view.jobs_there = state.tasks_at(peer.id);
  if (const auto why = peer.heard ? obstacle_at(state, peer, {.portable = true}) : std::nullopt)
    view.message = *why;
  return view;
}

std::string in_words(const SiteOffer& offer) {
  if (!offer.delivery)
    return fmt::format("site {} is out: {}", offer.site, offer.objection.value_or(""));
  return fmt::format("site {} would deliver it in {}, which is not clearly sooner", offer.site,
                     sheaf::in_words(std::chrono::ceil<Seconds>(offer.delivery->total())));
}

}  // namespace

std::vector<PeerView> peer_views(const SiteState& state, Instant now) {
  const Grid& grid = state.grid;
  const Load load = broker::load_of(state, now);
  std::vector views{view_of(grid.name, broker::capability_of(state.hosts), load)};
  views.front().state = PeerState::home;
  views.front().expected_wait = usual_wait(state, load, now);
  views.front().corrections = grid.own.corrections;
  for (const auto& [id, peer] : grid.peers) views.push_back(view_of(state, peer));
  for (const auto& [id, peer] : grid.peers) {
    for (const auto& [name, certificate] : peer.capability.beyond) {
      if (certificate == grid.certificate || find_named(views, name) != nullptr) continue;
      views.push_back({.name = name, .state = PeerState::beyond, .via = peer.name});
    }
  }
  return views;
}

std::vector<OfferView> views_of(const std::vector<broker::Bid>& bids, const Request& request) {
  std::vector<OfferView> views;
  for (const broker::Bid& bid : bids) {
    const SiteOffer& offer = bid.offer;
    OfferView& view = views.emplace_back(
        OfferView{.site = offer.site, .via = offer.via, .reason = offer.objection});
    if (!offer.delivery) continue;
    view.total = offer.delivery->total();
    view.stage_in = offer.delivery->stage_in;
    view.wait = offer.delivery->wait;
    view.run = offer.delivery->run;
    view.stage_out = offer.delivery->stage_out;
    view.missing_bytes = offer.missing_bytes;
    Request there = request;
    sched::set_pace(there, offer.pace);
    view.time_limit = there.time;
  }
  return views;
}

std::string silence_of(const SiteState& state, const AttemptRecord& passage) {
  return fmt::format("site {} cannot be reached", state.grid.peers.at(passage.lead).name);
}

void explain_passage(Explanation& why, const SiteState& state, const AttemptRecord& attempt,
                     Instant now) {
  const Lodging lodging = attempt.lodging.value_or(Lodging{});
  const std::string& peer = state.grid.peers.at(attempt.lead).name;
  why.reason = Reason::peer;
  why.message = fmt::format("{} site {}",
                            lodging.recalled || attempt.orders.stop ? "being taken back from"
                            : lodging.id.empty()                    ? "being handed to"
                                                                    : "queued at",
                            peer);
  if (!lodging.id.empty()) why.message += " as its job " + lodging.id;
  if (attempt.site != peer) why.message += ", for site " + attempt.site;
  if (!state.reaches(attempt)) {
    why.message += fmt::format("; {}, so this is its last known state", silence_of(state, attempt));
    why.details.push_back(
        fmt::format("it may have started there, so only an administrator can take it back, "
                    "with `sheaf requeue --force {}`",
                    why.id.text()));
    return;
  }
  if (state.grid.peers.at(attempt.lead).restrained.contains(attempt.id)) {
    why.message += ", where an administrator holds it";
    return;
  }
  const Instant start = attempt.passage.value_or(Passage{}).expected_start;
  if (start > now) why.expected_start_time = start;
  why.details.emplace_back("it is moved if another site would deliver it clearly sooner");
}

void explain_pause(Explanation& why, const SiteState& state, const Job& job) {
  const auto trail = state.grid.trails.find(job.id());
  if (state.grid.arriving.contains(job.id())) {
    why.reason = Reason::peer;
    why.message = "its inputs are coming from site " + job.terms.peer;
  } else if (trail != state.grid.trails.end() && trail->second.holds_back) {
    why.reason = Reason::peer;
    why.message = "other sites are being asked what they would offer";
  }
}

void explain_peers(Explanation& why, const SiteState& state, const Job& job) {
  const Request& request = job.terms.request;
  if (state.grid.peers.empty()) {
    if (!request.sites.must_leave || job.is_visitor()) return;
    why.details.push_back(fmt::format(
        "it may not run here, and this site has no peer; `sheaf update {} --site ''` frees it",
        raw(job.id())));
    return;
  }
  if (job.is_visitor() && !request.sites.must_leave) {
    if (state.policy().for_peer(job.terms.peer).share != Sharing::equal) {
      why.details.push_back(
          fmt::format("it is from site {}, so this site's own jobs go first", job.terms.peer));
    }
    return;
  }
  if (!request.portable) {
    why.details.emplace_back("it runs in place; a portable job could go to other sites too");
    return;
  }
  const auto trail = state.grid.trails.find(job.id());
  std::vector<std::string> answers;
  for (const auto& [id, peer] : state.grid.peers) {
    if (const auto obstacle = obstacle_at(state, peer, request)) {
      answers.push_back(in_words({.site = peer.name, .objection = std::string(*obstacle)}));
    } else if (!broker::might_hold(peer.capability, job.terms)) {
      answers.push_back(in_words({.site = peer.name, .objection = "its nodes are too small"}));
    } else if (trail != state.grid.trails.end()) {
      for (const SiteOffer& offer : trail->second.offers) {
        if (offer.via.value_or(offer.site) == peer.name) answers.push_back(in_words(offer));
      }
    }
  }
  why.details.insert(why.details.end(), answers.begin(), answers.end());
  if (why.reason != Reason::no_node || !(request.sites.must_leave || state.hosts.empty())) return;
  why.reason = Reason::peer;
  why.message = "waiting for another site that can take it";
}

}  // namespace sheaf::core
