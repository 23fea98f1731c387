#include "core/reservation_views.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/reservations.h"
#include "core/reserved_jobs.h"
#include "core/slots.h"
#include "core/timing.h"
#include "sched/fences.h"
#include "sched/slot_round.h"

namespace sheaf::core {
namespace {

constexpr std::size_t kMostJobsShown = 1000;

void add_part(ReservationView& view, const SlotView& grant, Instant now) {
  view.parts.push_back(grant);
  keep_earliest(view.start_time, grant.start_time);
  view.end_time = std::max(grant.end_time, view.end_time.value_or(grant.end_time));
  if (has_ended(view.state)) return;
  if (view.state == ReservationState::confirmed && grant.start_time <= now)
    view.state = ReservationState::active;
  if (grant.trouble) view.message = grant.trouble;
}

std::string purpose_of(const SiteState& state, const sched::Slot& slot) {
  const std::string name = "reservation " + label_of(state, slot.key);
  if (slot.phase == SlotPhase::held) return "an offer of " + name;
  return slot.kind == ReservationKind::maintenance ? fmt::format("maintenance ({})", name) : name;
}

std::string on_own_slot(Explanation& why, const SiteState& state, const Job& job,
                        const sched::Slot& slot, const Span& span, Instant now) {
  const std::string name = "reservation " + label_of(state, slot.key);
  if (!slot.trouble.empty()) why.details.push_back(slot.trouble);
  if (now < span.start)
    return fmt::format("waiting for {}, which begins {} from now", name,
                       time_until(span.start, now));
  if (!sched::limit_within(span, job.terms.request, now)) {
    return fmt::format("only {} of {} are left, which is less than half of its time limit",
                       time_until(span.end, now), name);
  }
  bool is_shared = false;
  for (const auto& [id, tenant] : state.tenants()) is_shared = is_shared || tenant.slot == slot.key;
  if (is_shared) return fmt::format("waiting for other jobs in {} to end", name);
  if (!slot.trouble.empty()) return fmt::format("{} is short of a node", name);
  return fmt::format("waiting for the nodes of {} to be up and clear", name);
}

}  // namespace

ReservationView view_of(const ReservationRecord& record, Instant now) {
  ReservationView view{.id = std::to_string(raw(record.id)),
                       .name = record.name,
                       .user = record.user.name,
                       .kind = record.kind,
                       .users = record.users,
                       .state = record.state,
                       .in_turn = record.in_turn};
  if (!record.message.empty()) view.message = record.message;
  for (const PartRecord& part : record.parts) add_part(view, part.grant, now);
  return view;
}

ReservationView view_of(const Talk& talk, Instant now) {
  ReservationRecord record = talk.record;
  record.parts.clear();
  record.state = ReservationState::offered;
  ReservationView view = view_of(record, now);
  if (talk.stage != Talk::Stage::offered) {
    view.message = "it is being negotiated";
    return view;
  }
  for (const PartRecord& bid : talk.bids) view.offers.push_back(bid.grant);
  view.lapse_time = talk.deadline;
  view.objections = talk.objections;
  return view;
}

std::vector<ReservationView> peers_reservations(const SiteState& state, Instant now) {
  std::vector<ReservationView> views;
  for (const auto& [key, slot] : state.slots()) {
    if (key.home == NodeId{} || slot.phase == SlotPhase::leaving) continue;
    const std::string id = label_of(state, key);
    const bool is_kept = slot.phase == SlotPhase::kept;
    if (views.empty() || views.back().id != id) {
      views.push_back({.id = id,
                       .user = slot.user.name,
                       .state = is_kept ? ReservationState::confirmed : ReservationState::offered});
    }
    add_part(views.back(), news_of(state, slot).grant, now);
  }
  return views;
}

std::vector<ReservationView> reservation_views(const SiteState& state, Instant now) {
  std::vector<ReservationView> views;
  views.reserve(state.reservations.live.size() + state.reservations.talks.size());
  for (const auto& [id, record] : state.reservations.live) views.push_back(view_of(record, now));
  for (const auto& [id, talk] : state.reservations.talks) views.push_back(view_of(talk, now));
  for (ReservationView& view : peers_reservations(state, now)) views.push_back(std::move(view));
  return views;
}

Result<ReservationView> reservation_view(const SiteState& state, const Actor& actor,
                                         const std::string& name, Instant now) {
  std::string id = name;
  if (name.find('@') == std::string::npos)
    id = std::to_string(raw(SHEAF_TRY(reservation_named(state, actor, name))->id));
  for (ReservationView& view : reservation_views(state, now)) {
    if (view.id != id) continue;
    for (const auto& [number, job] : state.jobs.open()) {
      const std::optional<SlotKey>& key = job.terms.slot;
      if (key && !job.ended() && view.jobs.size() < kMostJobsShown && label_of(state, *key) == id)
        view.jobs.push_back({number});
    }
    return std::move(view);
  }
  return no_such_reservation(name);
}

std::string label_of(const SiteState& state, const SlotKey& key) {
  const auto peer = state.grid.peers.find(key.home);
  const std::string number = std::to_string(raw(key.reservation));
  return peer == state.grid.peers.end() ? number : number + "@" + peer->second.name;
}

tl::unexpected<Error> no_such_reservation(std::string_view name) {
  return fail({ErrorCode::not_found, "there is no reservation " + in_quotes(name),
               "`sheaf reserve list` shows them", "reservation"});
}

void explain_reservation(Explanation& why, const SiteState& state, const Job& job,
                         const sched::Verdict& verdict, Instant now) {
  const auto found = state.slots().find(verdict.slot.value_or(SlotKey{}));
  const auto span = found == state.slots().end() ? std::nullopt : found->second.span_at(now);
  if (!span) {
    why.message = "the reservation that it was waiting for has just ended";
    return;
  }
  const sched::Slot& slot = found->second;
  if (job.terms.slot == slot.key) {
    why.message = on_own_slot(why, state, job, slot, *span, now);
    return;
  }
  const sched::Host* host = state.find(verdict.node.value_or(NodeId{}));
  const std::string room = fmt::format("the room on {} is kept for {}",
                                       host == nullptr ? "its node" : "node " + host->spec.name,
                                       purpose_of(state, slot));
  if (span->start <= now) {
    why.message = fmt::format("{}, which ends {} from now", room, time_until(span->end, now));
    return;
  }
  why.message = fmt::format("{}, which begins {} from now", room, time_until(span->start, now));
  why.details.push_back(fmt::format(
      "a job whose limit ends before then may go ahead: `sheaf update {} --time` can shorten it",
      raw(job.id())));
}

void add_reservation(Explanation& why, const SiteState& state, const Job& job, Instant now) {
  const PartRecord* part = part_of(state, job.terms.slot);
  if (part == nullptr) return;
  const SlotView& grant = part->grant;
  std::erase_if(why.details, [](const std::string& it) { return it.starts_with("it is moved"); });
  if (grant.trouble) why.details.push_back(*grant.trouble);
  why.message += "; it has reservation " + job.terms.reservation;
  if (grant.start_time <= now) return;
  why.message += fmt::format(", which begins {} from now", time_until(grant.start_time, now));
  why.expected_start_time = grant.start_time;
}

void add_slots(NodeView& view, const SiteState& state, const sched::Host& host, Instant now) {
  for (const sched::Fence& fence : sched::fences_on(state, host, now, 1)) {
    const sched::Slot& slot = *fence.slot;
    if (slot.phase != SlotPhase::kept || !(slot.engine.empty() || slot.names_nodes)) continue;
    view.reservations.push_back({label_of(state, slot.key), slot.kind, fence.from,
                                 fence.from + slot.length(), fence.hold.resources});
    if (!fence.closes_node() || !fence.covers(now) || !host.usable()) continue;
    view.state = NodeState::drained;
    view.message = "kept for " + purpose_of(state, slot);
  }
}

}  // namespace sheaf::core
