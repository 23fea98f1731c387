#include "core/reservations.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/reservation_views.h"
#include "core/slot_offers.h"
#include "core/slot_upkeep.h"
#include "core/slots.h"
#include "core/talk_rounds.h"
#include "core/talks.h"
#include "core/wishes.h"

namespace sheaf::core {
namespace {

std::vector<const ReservationRecord*> all_of(const Reservations& reservations) {
  std::vector<const ReservationRecord*> all;
  all.reserve(reservations.live.size() + reservations.talks.size());
  for (const auto& [id, record] : reservations.live) all.push_back(&record);
  for (const auto& [id, talk] : reservations.talks) all.push_back(&talk.record);
  return all;
}

Result<void> check_owner(const SiteState& state, const Actor& actor,
                         const ReservationRequest& request) {
  const bool is_personal = request.kind == ReservationKind::personal;
  if (!is_personal && !actor.admin)
    return fail(ErrorCode::forbidden,
                "only an administrator can reserve for maintenance or for others");
  std::int64_t own = 0;
  for (const ReservationRecord* other : all_of(state.reservations)) {
    const bool is_private = other->kind == ReservationKind::personal;
    if (is_private && other->user.is(actor.user)) ++own;
    const bool would_clash = !is_private || other->user.is(actor.user);
    if (would_clash && !request.name.empty() && same_name(other->name, request.name)) {
      return fail(ErrorCode::conflict,
                  fmt::format("reservation {} is called {} already", raw(other->id), other->name),
                  "choose another name");
    }
  }
  if (!is_personal) return {};
  return check_booker(state.policy(), actor.user, {.groups = actor.groups}, own);
}

// Only what a reservation can say, with its sites spelled out.
Result<Terms> checked_part(const SiteState& state, const Actor& actor,
                           const ReservationRequest& request, const Terms& asked) {
  Terms terms{.name = request.name.empty() ? "reservation" : request.name,
              .queue = asked.queue,
              .account = asked.account,
              .request = asked.request,
              .cpus_unsaid = asked.cpus_unsaid,
              .spread = asked.spread,
              .groups = actor.groups};
  terms.request.interactive = false;
  terms.request.inputs_mib = 0;
  SHEAF_TRY(check_pinning(state.policy(), actor, asked.request.sites.only));
  std::vector<Error> warnings;
  SiteWishes& sites = terms.request.sites =
      SHEAF_TRY(checked_wishes(state, {.portable = true, .sites = asked.request.sites}, warnings));
  if (!warnings.empty()) return fail(warnings.front());
  if (sites.must_leave && (request.in_place || request.kind != ReservationKind::personal))
    return invalid("a reservation for in-place jobs, maintenance or others is at this site");
  return terms;
}

void finish(Turn& turn, ReservationRecord& record, ReservationState ending, std::string why) {
  record.state = ending;
  record.message = std::move(why);
  for (int part = 0; part < std::ssize(record.parts); ++part) {
    PartRecord& own = record.parts[part];
    if (!std::exchange(own.over, true)) tell_host(turn, own.host, record.id, part, false);
  }
  turn.store(ReservationRecord{record});
  turn.state.reservations.live.erase(ReservationId{record.id});
  turn.state.is_settled = false;
}

// All or nothing: one that is lost before it has begun takes the others with it.
void end_part(Turn& turn, ReservationRecord& record, PartRecord& part, ReservationState ending,
              const std::string& why) {
  part.over = true;
  if (!why.empty() && record.parts.size() > 1) {
    part.grant.trouble =
        fmt::format("part {} is over: {}", part.grant.part, said_by(turn.state, part.host, why));
  }
  turn.state.is_settled = false;
  if (turn.now >= part.grant.start_time && !std::ranges::all_of(record.parts, &PartRecord::over))
    return turn.store(ReservationRecord{record});
  finish(turn, record, has_ended(ending) ? ending : ReservationState::ended,
         why.empty() || part.host == NodeId{} ? why : said_by(turn.state, part.host, why));
}

// Of the parts that are not over.
std::vector<std::pair<ReservationId, int>> parts_at(const SiteState& state, NodeId host) {
  std::vector<std::pair<ReservationId, int>> found;
  for (const auto& [id, record] : state.reservations.live) {
    for (const PartRecord& part : record.parts) {
      if (part.host == host && !part.over) found.emplace_back(id, part.grant.part - 1);
    }
  }
  return found;
}

Result<Reply> cancel_peers_slots(Turn& turn, const ControlReservation& input) {
  std::vector<ReservationView> views = peers_reservations(turn.state, turn.now);
  const auto view = std::ranges::find(views, input.name, &ReservationView::id);
  if (view == views.end()) return no_such_reservation(input.name);
  if (!input.actor.admin || input.accept)
    return fail(ErrorCode::forbidden,
                "a peer's reservation can only be cancelled, by an administrator");
  view->state = ReservationState::cancelled;
  view->message = "cancelled by " + input.actor.user.name;
  for (const SlotKey& key : slots_of(turn.state)) {
    if (label_of(turn.state, key) == input.name)
      close_slot(turn, key, view->state, view->message.value_or(""));
  }
  turn.send({NodeId{}, Negotiated{*std::move(view)}});
  return Reply{.reservation = input.name};
}

}  // namespace

Result<Reply> reserve(Turn& turn, const Reserve& input) {
  ReservationRequest request = *input.request;
  SHEAF_TRY(check(request, turn.now));
  SHEAF_TRY(check_owner(turn.state, input.actor, request));
  for (PartRequest& part : request.parts)
    part.terms = SHEAF_TRY(checked_part(turn.state, input.actor, request, part.terms));
  const ReservationId id = take_next(turn.state.counters.reservation);
  open_talk(turn, input.actor, std::move(request), id);
  return Reply{.reservation = std::to_string(raw(id))};
}

Result<Reply> control_reservation(Turn& turn, const ControlReservation& input) {
  if (input.name.find('@') != std::string::npos) return cancel_peers_slots(turn, input);
  Reservations& all = turn.state.reservations;
  const ReservationRecord& found =
      *SHEAF_TRY(reservation_named(turn.state, input.actor, input.name));
  const ReservationId id = found.id;
  if (!input.actor.may_touch(found.user))
    return fail(ErrorCode::forbidden,
                fmt::format("reservation {} belongs to {}", raw(id), found.user.name));
  const std::string by = "cancelled by " + input.actor.user.name;
  if (const auto talk = all.talks.find(id); talk == all.talks.end()) {
    ReservationView view = view_of(found, turn.now);
    const auto is_there = [&](const SlotView& it) { return same_name(it.site, input.site); };
    if (input.accept && !input.site.empty() && std::ranges::none_of(view.parts, is_there)) {
      return fail(ErrorCode::conflict, fmt::format("reservation {} has been accepted at site {}",
                                                   raw(id), view.parts.front().site));
    }
    if (!input.accept) {
      finish(turn, all.live.at(id), view.state = ReservationState::cancelled, by);
      view.message = by;
    }
    turn.send({NodeId{}, Negotiated{std::move(view)}});
  } else if (input.accept) {
    SHEAF_TRY(accept_offer(turn, talk->second, input.site));
  } else {
    drop_talk(turn, talk->second, ReservationState::cancelled, by);
  }
  return Reply{.reservation = std::to_string(raw(id))};
}

Result<const ReservationRecord*> reservation_named(const SiteState& state, const Actor& actor,
                                                   std::string_view name) {
  const ReservationRecord* best = nullptr;
  const auto claim = [&](const ReservationRecord* it) {
    return it == nullptr                         ? 0
           : it->user.is(actor.user)             ? 3
           : may_use(state.policy(), *it, actor) ? 2
                                                 : 1;
  };
  const std::optional<std::uint64_t> number = parse_integer<std::uint64_t>(name);
  for (const ReservationRecord* it : all_of(state.reservations)) {
    const bool is_it = number ? *number == raw(it->id) : !name.empty() && same_name(it->name, name);
    if (is_it && claim(it) > claim(best)) best = it;
  }
  if (best != nullptr) return best;
  if (const auto whole = split(name, '.'); whole.size() == 2 && parse_integer<int>(whole[1])) {
    return fail({ErrorCode::invalid, in_quotes(name) + " names a part",
                 "name the whole reservation, " + printable(whole[0]), "reservation"});
  }
  if (number.value_or(0) == 0 || number.value_or(0) > raw(state.counters.reservation))
    return no_such_reservation(name);
  return fail({ErrorCode::not_found,
               fmt::format("reservation {} is over, or its offers have lapsed", name),
               "`sheaf reserve` asks for another", "reservation"});
}

bool may_use(const Policy& policy, const ReservationRecord& reservation, const Actor& actor) {
  if (reservation.kind == ReservationKind::maintenance) return actor.admin;
  return actor.user.is(reservation.user) ||
         is_among(policy, reservation.users, actor.user, actor.groups);
}

void kept_heard(Turn& turn, NodeId host, const peer::Kept& news) {
  Reservations& all = turn.state.reservations;
  if (const auto talk = all.talks.find(news.reservation); talk != all.talks.end())
    return answer_heard(turn, talk->second, host, news);
  if (news.question != 0) return;
  const auto found = all.live.find(news.reservation);
  const bool exists =
      found != all.live.end() && news.part >= 0 && news.part < std::ssize(found->second.parts);
  PartRecord* part = exists ? &found->second.parts[news.part] : nullptr;
  if (part == nullptr || part->host != host || part->over) {
    if (news.phase != SlotPhase::over) tell_host(turn, host, news.reservation, news.part, false);
  } else if (news.phase == SlotPhase::over) {
    end_part(turn, found->second, *part, news.ending, news.why);
  } else if (is_sound(news.grant)) {
    const std::string site = std::exchange(part->grant, news.grant).site;
    part->grant.site = site;
    part->grant.part = news.part + 1;
    turn.store(ReservationRecord{found->second});
  }
}

void hear_own_site(Turn& turn) {
  for (std::list<peer::Kept>& mail = turn.state.reservations.mail; !mail.empty(); mail.pop_front())
    kept_heard(turn, NodeId{}, mail.front());
}

void resume_reservations(Turn& turn, NodeId peer) {
  for (const SlotKey& key : slots_of(turn.state, peer)) {
    if (const sched::Slot* slot = turn.state.kept_slot(key)) report_slot(turn, *slot);
  }
  for (const auto& [id, part] : parts_at(turn.state, peer)) tell_host(turn, peer, id, part, true);
}

void suspend_reservations(Turn& turn, NodeId peer) {
  for (const SlotKey& key : slots_of(turn.state, peer)) {
    if (turn.state.kept_slot(key) == nullptr) close_slot(turn, key);
  }
  excuse_from_talks(turn, peer);
}

void sever_reservations(Turn& turn, NodeId peer) {
  for (const SlotKey& key : slots_of(turn.state, peer)) close_slot(turn, key);
  for (const auto& [id, part] : parts_at(turn.state, peer)) {
    kept_heard(turn, peer,
               {.reservation = id,
                .part = part,
                .why = "it is no longer the peer that it was",
                .ending = ReservationState::cancelled});
  }
}

void restore_reservations(Turn& turn, const Snapshot& snapshot) {
  SiteState& state = turn.state;
  for (const ReservationRecord& record : snapshot.reservations)
    state.reservations.live.emplace(record.id, record);
  for (const SlotRecord& record : snapshot.slots) state.set_slot({record, {}, turn.now});
  const auto own = parts_at(state, NodeId{});
  for (const SlotKey& key : slots_of(state)) {
    const bool is_wanted = key.home == NodeId{}
                               ? std::ranges::count(own, std::pair(key.reservation, key.part)) > 0
                               : state.grid.peers.contains(key.home);
    if (!is_wanted || state.kept_slot(key) == nullptr) close_slot(turn, key);
  }
  for (const auto& [id, part] : own) {
    if (state.kept_slot(SlotKey{NodeId{}, id, part}) == nullptr)
      tell_host(turn, {}, id, part, true);
  }
  hear_own_site(turn);
}

void review_reservations(Turn& turn) {
  SiteState& state = turn.state;
  review_talks(turn);
  hear_own_site(turn);
  review_slots(turn);
  hear_own_site(turn);
  // A peer says so itself, unless it is away.
  for (const auto& [peer, known] : state.grid.peers) {
    for (const auto& [id, part] : parts_at(state, peer)) {
      const auto record = state.reservations.live.find(id);
      if (record == state.reservations.live.end()) continue;
      const Instant end = record->second.parts[part].grant.end_time;
      end <= turn.now ? kept_heard(turn, peer, {.reservation = id, .part = part})
                      : state.review_by(end);
    }
  }
  for (const auto& [id, talk] : state.reservations.talks) state.review_by(talk.deadline);
  for (const auto& [key, slot] : state.slots()) {
    if (slot.phase == SlotPhase::held) state.review_by(slot.due);
  }
}

}  // namespace sheaf::core
