#include "core/talk_rounds.h"

#include <algorithm>

#include "broker/delivery.h"
#include "broker/hospitality.h"
#include "core/rounds.h"
#include "core/slot_offers.h"
#include "core/talks.h"

namespace sheaf::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kPatience = 2s;
// For one job to be wound up and the next handed over, however little there is to carry.
constexpr Duration kShortestGap = 5s;

// Results come home from one site before they go out to the next. Links may be busier by then.
Duration gap_between(const Grid& grid, NodeId from, NodeId to, std::int64_t bytes) {
  Delivery way;
  if (const auto peer = grid.peers.find(from); peer != grid.peers.end())
    broker::add_journey(way, peer->second.link, 0, bytes);
  if (const auto peer = grid.peers.find(to); peer != grid.peers.end())
    broker::add_journey(way, peer->second.link, bytes, 0);
  // Between a site and its nodes, which nothing measures.
  constexpr std::int64_t kLocalBytesPerS = 50 * kMiB;
  return std::chrono::ceil<Seconds>(kShortestGap + 2 * way.total() +
                                    Seconds{bytes / kLocalBytesPerS});
}

Instant start_at(const SiteState& state, const Talk& talk, NodeId host, int part) {
  if (!talk.request.in_turn || part == 0) return talk.floor;
  const PartRecord& before = talk.record.parts[part - 1];
  return before.grant.end_time +
         gap_between(state.grid, before.host, host, talk.request.parts[part].transfer_bytes);
}

Terms terms_at(const Talk& talk, NodeId host, int part) {
  Terms terms = talk.request.parts[part].terms;
  terms.request.sites = {};
  for (const auto& [site, engine] : talk.refusers) {
    if (site == host) terms.request.not_on_nodes.push_back(engine);
  }
  return terms;
}

void ask_own_site(Turn& turn, Talk& talk, int part) {
  const ReservationRecord& record = talk.record;
  SlotWish wish{{{.key = {NodeId{}, record.id, part},
                  .kind = record.kind,
                  .user = record.user,
                  .terms = terms_at(talk, {}, part),
                  .starts = talk.request.starts}},
                latest_start(talk, part),
                talk.request.in_place,
                talk.request.force};
  wish.slot.starts.resize(std::max<std::size_t>(wish.slot.starts.size(), 1));
  wish.slot.starts.front() = start_at(turn.state, talk, {}, part);
  peer::Kept answer = hold_slot(turn, wish);
  answer.question = talk.question;
  turn.state.reservations.mail.push_back(std::move(answer));
}

void ask_peer(Turn& turn, const Talk& talk, NodeId peer, int part) {
  Terms terms = broker::for_abroad(terms_at(talk, peer, part));
  terms.request.portable = true;
  turn.tell(peer, peer::Book{talk.question,
                             talk.record.id,
                             part,
                             {talk.record.user.name, std::move(terms), {turn.state.grid.id}},
                             turn.now,
                             start_at(turn.state, talk, peer, part),
                             latest_start(talk, part)});
}

}  // namespace

std::optional<Instant> latest_start(const Talk& talk, int part) {
  const ReservationRequest& request = talk.request;
  if (talk.fixed && (part == 0 || !request.in_turn)) return talk.fixed;
  if (!request.deadline) return std::nullopt;
  return *request.deadline - request.parts[part].terms.request.time.value_or(Seconds{});
}

void ask_for_part(Turn& turn, Talk& talk) {
  SiteState& state = turn.state;
  const int part = talk.order[talk.settled];
  const SiteWishes& wishes = talk.request.parts[part].terms.request.sites;
  talk.stage = Talk::Stage::asking;
  talk.question = ++state.reservations.questions;
  talk.deadline = turn.now + kPatience;
  talk.bids.clear();
  talk.objections.clear();
  talk.awaited.clear();
  if (!wishes.must_leave) {
    ask_own_site(turn, talk, part);
    talk.awaited.emplace(NodeId{}, part);
  }
  const bool may_leave = talk.record.kind == ReservationKind::personal && !talk.request.in_place;
  for (const auto& [id, peer] : state.grid.peers) {
    if (!may_leave || broker::ruled_out(wishes, peer.name)) continue;
    const auto obstacle = talk.silent.contains(id) ? "it has not answered in time"
                                                   : obstacle_at(state, peer, {.portable = true});
    if (obstacle) {
      talk.objections.push_back(said_by(state, id, std::string(*obstacle)));
      continue;
    }
    ask_peer(turn, talk, id, part);
    talk.awaited.emplace(id, part);
  }
  talk.asked.insert(talk.awaited.begin(), talk.awaited.end());
}

bool is_sound(const SlotView& grant) {
  return grant.start_time > Instant{} && grant.request.time &&
         check(Terms{.name = "slot", .queue = grant.queue, .request = grant.request}) &&
         grant.end_time == grant.start_time + *grant.request.time && grant.each.cpus > 0 &&
         std::ssize(grant.nodes) <= grant.request.nodes;
}

void note_answer(Turn& turn, Talk& talk, NodeId host, const peer::Kept& answer) {
  const SiteState& state = turn.state;
  const int part = answer.part;
  SlotView grant = answer.grant;
  const bool is_held = answer.phase == SlotPhase::held;
  if (!is_held || !is_sound(grant) || grant.start_time < talk.floor ||
      grant.request.time != talk.request.parts[part].terms.request.time) {
    talk.objections.push_back(
        said_by(state, host, is_held ? "its answer makes no sense" : answer.why));
    return;
  }
  grant.part = part + 1;
  if (host != NodeId{}) grant.site = state.grid.peers.at(host).name;
  talk.lapse =
      std::min(talk.lapse, turn.now + std::min(answer.hold, state.policy().reservations.hold));
  if (answer.earlier && *answer.earlier < grant.start_time &&
      (!talk.earlier || talk.earlier->start_time < *answer.earlier)) {
    SlotView& earlier = talk.earlier.emplace(grant);
    earlier.end_time -= grant.start_time - *answer.earlier;
    earlier.start_time = *answer.earlier;
    earlier.nodes.clear();
    earlier.engine.reset();
  }
  // The first start, then a site that is preferred, then this one.
  const std::vector<std::string>& liked = talk.request.parts[part].terms.request.sites.preferred;
  const auto rank = [&](const PartRecord& it) {
    return std::tuple(it.grant.start_time, !lists(liked, it.grant.site), it.host);
  };
  const PartRecord bid{host, std::move(grant)};
  talk.bids.insert(std::ranges::upper_bound(talk.bids, rank(bid), {}, rank), bid);
}

}  // namespace sheaf::core
