#include "core/slots.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/lodging.h"

namespace sheaf::core {
namespace {

using sched::Slot;

void tell_home(Turn& turn, NodeId home, peer::Kept news) {
  if (home != NodeId{}) return turn.tell(home, std::move(news));
  turn.state.reservations.mail.push_back(std::move(news));
}

peer::Kept end_of(const SlotKey& key, ReservationState ending, std::string why) {
  return {
      .reservation = key.reservation, .part = key.part, .why = std::move(why), .ending = ending};
}

// Its jobs are charged as any are, and its user for what they have left idle.
void charge(Turn& turn, const Slot& slot) {
  const Instant start = slot.starts.front();
  if (slot.kind != ReservationKind::personal || turn.now <= start) return;
  const Instant end = std::min<Instant>(turn.now, start + slot.length());
  const sched::Profile profile = sched::profile_of(turn.state.policy(), slot.user, slot.terms);
  if (auto usage = turn.state.charge_idle(slot, profile, end)) turn.store(*std::move(usage));
}

void confirm(Turn& turn, Slot slot) {
  slot.idle_since = turn.now;
  slot.due = {};
  slot.phase = slot.engine.empty() ? SlotPhase::kept : SlotPhase::placing;
  if (slot.phase == SlotPhase::kept) {
    report_slot(turn, slot);
  } else {
    slot.ticket = take_next(turn.state.counters.attempt);
    turn.send({turn.state.engine_named(slot.engine), SlotRecord{slot}});
  }
  put_slot(turn, std::move(slot));
}

}  // namespace

void put_slot(Turn& turn, Slot slot) {
  if (slot.phase != SlotPhase::held) turn.store(SlotRecord{slot});
  turn.state.set_slot(std::move(slot));
  turn.state.is_settled = false;
}

void close_slot(Turn& turn, const SlotKey& key, std::optional<ReservationState> ending,
                std::string why) {
  SiteState& state = turn.state;
  const auto found = state.slots().find(key);
  if (found == state.slots().end() || found->second.phase == SlotPhase::leaving) return;
  Slot slot = found->second;
  if (ending) tell_home(turn, key.home, end_of(key, *ending, std::move(why)));
  state.is_settled = false;
  if (std::exchange(slot.phase, SlotPhase::over) == SlotPhase::held)
    return state.set_slot(std::move(slot));
  if (found->second.phase == SlotPhase::kept) charge(turn, slot);
  if (!slot.engine.empty()) {
    slot.phase = SlotPhase::leaving;
    slot.due = turn.now;
    for (const auto& [id, tenant] : state.tenants()) {
      if (tenant.queued && tenant.slot == key && state.attempts.at(id).is_current())
        recall(turn, state.attempts.at(id), "its reservation is over");
    }
  }
  put_slot(turn, std::move(slot));
}

void settle_slot(Turn& turn, const SlotKey& key, bool keep) {
  if (!keep) return close_slot(turn, key);
  const auto found = turn.state.slots().find(key);
  if (found == turn.state.slots().end() || found->second.phase == SlotPhase::leaving)
    return tell_home(turn, key.home,
                     end_of(key, ReservationState::cancelled, "it no longer has it"));
  const Slot& slot = found->second;
  if (slot.phase == SlotPhase::kept) report_slot(turn, slot);
  if (slot.phase != SlotPhase::held) return;
  if (slot.due <= turn.now || !slot.span_at(turn.now))
    return close_slot(turn, key, ReservationState::refused, "its hold had lapsed");
  confirm(turn, slot);
}

void engine_reserved(Turn& turn, const EngineReserved& input) {
  const auto found = turn.state.slots().find(input.slot);
  if (found == turn.state.slots().end() || found->second.ticket != input.ticket ||
      found->second.phase != input.phase) {
    return;
  }
  Slot slot = found->second;
  if (slot.phase == SlotPhase::leaving && !input.id) return;
  if (slot.phase == SlotPhase::leaving) {
    slot.phase = SlotPhase::over;
  } else if (input.id) {
    slot.phase = SlotPhase::kept;
    slot.engine_id = *input.id;
    report_slot(turn, slot);
  } else {
    const Error& error = input.id.error();
    peer::Kept news = end_of(slot.key, ReservationState::refused,
                             fmt::format("engine {} refuses it: {}", slot.engine, error.message));
    news.grant.engine = slot.engine;
    tell_home(turn, slot.key.home, std::move(news));
    // An engine that has not answered may have made it all the same.
    slot.phase = error.code == ErrorCode::invalid ? SlotPhase::over : SlotPhase::leaving;
  }
  put_slot(turn, std::move(slot));
}

peer::Kept news_of(const SiteState& state, const Slot& slot) {
  peer::Kept news{.reservation = slot.key.reservation, .part = slot.key.part, .phase = slot.phase};
  SlotView& grant = news.grant;
  grant = {.part = slot.key.part + 1,
           .site = state.grid.name,
           .start_time = slot.starts.front(),
           .end_time = slot.starts.front() + slot.length(),
           .times = std::ssize(slot.starts),
           .queue = slot.terms.queue,
           .request = slot.terms.request,
           .each = slot.nodes.empty() ? Resources{} : slot.nodes.front().granted};
  bool shares_files = slot.terms.peer.empty() && !slot.user.is_guest();
  for (const Allotment& part : slot.nodes) {
    const sched::Host* host = state.find(part.node);
    if (host == nullptr) continue;
    grant.each.cpus = std::min(grant.each.cpus, part.granted.cpus);
    grant.each.memory_mib = std::min(grant.each.memory_mib, part.granted.memory_mib);
    if (slot.engine.empty() || slot.names_nodes) grant.nodes.push_back(host->spec.name);
    shares_files = shares_files && host->enrolment.domain == kSiteDomain;
  }
  if (shares_files && slot.kind != ReservationKind::personal) grant.request.portable = false;
  if (!slot.engine.empty()) grant.engine = slot.engine;
  if (!slot.engine_id.empty()) grant.engine_reservation = slot.engine_id;
  if (!slot.trouble.empty()) grant.trouble = slot.trouble;
  return news;
}

void report_slot(Turn& turn, const Slot& slot) {
  tell_home(turn, slot.key.home, news_of(turn.state, slot));
}

std::vector<SlotKey> slots_of(const SiteState& state, std::optional<NodeId> home) {
  std::vector<SlotKey> keys;
  for (const auto& [key, slot] : state.slots()) {
    if (home.value_or(key.home) == key.home) keys.push_back(key);
  }
  return keys;
}

void note_use(Turn& turn, const sched::Tenant& tenant, Instant end) {
  const Slot* kept = turn.state.kept_slot(tenant.slot);
  if (kept == nullptr || kept->kind != ReservationKind::personal) return;
  Slot slot = *kept;
  slot.idle_since = turn.now;
  slot.used_cpu_s += sched::use_of(tenant, slot, end);
  put_slot(turn, std::move(slot));
}

void charge_for_lost_work(Turn& turn, const SlotKey& key, AttemptId attempt) {
  const Slot* slot = turn.state.kept_slot(key);
  if (slot == nullptr || slot->kind != ReservationKind::personal) return;
  sched::Tenant lost = turn.state.tenants().at(attempt);
  lost.party = turn.state.party_of(sched::profile_of(turn.state.policy(), slot->user, slot->terms));
  if (!lost.queued && !lost.suspended) turn.store(turn.state.charge(lost, turn.now));
}

}  // namespace sheaf::core
