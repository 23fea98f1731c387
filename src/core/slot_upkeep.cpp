#include "core/slot_upkeep.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/attempts.h"
#include "core/node_views.h"
#include "core/slot_search.h"
#include "core/slots.h"
#include "model/words.h"

namespace sheaf::core {
namespace {

using namespace std::chrono_literals;
using sched::Slot;

// For an agent to dial again, when a slot cannot wait for the usual time-out.
constexpr Duration kRedial = 2s;
constexpr Duration kBetweenSearches = 1s;
constexpr Duration kBetweenReleases = 5s;

class Upkeep {
 public:
  Upkeep(Turn& turn, const Slot& slot) : turn_(turn), state_(turn.state), slot_(slot) {}

  // Each step that changes the slot is the last, and asks for another review at once.
  void run() {
    if (slot_.phase == SlotPhase::held && is_due(slot_.due))
      return close_slot(turn_, slot_.key, ReservationState::refused, "its hold had lapsed");
    if (slot_.phase == SlotPhase::leaving) return leave();
    if (slot_.phase != SlotPhase::kept) return;
    if (is_due(end())) return move_on();
    if (!slot_.terms.peer.empty() &&
        state_.policy().for_peer(slot_.terms.peer).share == Sharing::none)
      return close_slot(turn_, slot_.key, ReservationState::cancelled,
                        "it has closed to this site");
    const std::vector<AttemptId> tenants = own_tenants();
    if (tenants.empty() && release_if_unused()) return;
    if (!slot_.engine.empty()) return;
    for (const AttemptId id : tenants) end_with_slot(state_.attempts.at(id));
    if (slot_.kind != ReservationKind::maintenance) replace_lost_nodes(tenants);
  }

 private:
  [[nodiscard]] Instant start() const { return slot_.starts.front(); }
  [[nodiscard]] Instant end() const { return start() + slot_.length(); }
  [[nodiscard]] const ReservationPolicy& policy() const { return state_.policy().reservations; }

  bool is_due(Instant time) {
    if (time > turn_.now) state_.review_by(time);
    return time <= turn_.now;
  }

  [[nodiscard]] std::vector<AttemptId> own_tenants() const {
    std::vector<AttemptId> found;
    if (turn_.now < start() && slot_.engine.empty()) return found;
    for (const auto& [id, tenant] : state_.tenants()) {
      if (tenant.slot == slot_.key && state_.attempts.at(id).is_current()) found.push_back(id);
    }
    return found;
  }

  void change(Slot slot) {
    report_slot(turn_, slot);
    put_slot(turn_, std::move(slot));
    state_.review_by(turn_.now);
  }

  void move_on() {
    const std::optional<Span> next = slot_.span_at(turn_.now);
    if (!next) {
      if (!slot_.engine.empty()) state_.review_by(turn_.now);
      return close_slot(turn_, slot_.key, ReservationState::ended);
    }
    Slot slot = slot_;
    std::erase_if(slot.starts, [&](Instant it) { return it < next->start; });
    change(std::move(slot));
  }

  // An engine would refuse while it has jobs in it, or else end them.
  void leave() {
    Slot slot = slot_;
    if (is_due(end() + sched::kEngineMargin)) {
      slot.phase = SlotPhase::over;
      return put_slot(turn_, std::move(slot));
    }
    if (!own_tenants().empty() || !is_due(slot.due)) return;
    turn_.send({state_.engine_named(slot.engine), SlotRecord{slot}});
    state_.review_by(slot.due = turn_.now + kBetweenReleases);
    state_.set_slot(std::move(slot));
  }

  bool release_if_unused() {
    if (slot_.kind != ReservationKind::personal ||
        !is_due(std::max(start(), slot_.idle_since) + policy().unused)) {
      return false;
    }
    const auto waits_for_it = [&](const auto& entry) {
      const Job& job = entry.second;
      return job.terms.slot == slot_.key && !job.tasks(State::pending).empty() &&
             job.terms.begin < end();
    };
    state_.review_by(turn_.now);
    if (std::ranges::none_of(state_.jobs.open(), waits_for_it)) {
      close_slot(turn_, slot_.key, ReservationState::released,
                 "no job used it for " + in_words(policy().unused));
      return true;
    }
    Slot slot = slot_;
    slot.idle_since = turn_.now;
    state_.set_slot(std::move(slot));
    return true;
  }

  // Its clock has stood still for staging, a barrier or a suspension, but the slot's has not.
  void end_with_slot(AttemptRecord& attempt) {
    const Instant until = state_.tenants().at(attempt.id).holds.front().second.until;
    Orders orders = attempt.orders;
    const Seconds excess = std::chrono::floor<Seconds>(until - end());
    if (excess < 1s || orders.time_limit <= 1s || orders.suspend || orders.stop) return;
    orders.time_limit = std::max(orders.time_limit.value_or(1s) - excess, 1s);
    steer(turn_, attempt, orders);
  }

  // Empty if the slot can count on the node.
  std::string trouble_with(const Allotment& part, const std::vector<AttemptId>& tenants) {
    const NodeId node = part.node;
    const sched::Host* host = state_.find(node);
    if (host == nullptr) return "a node has been removed";
    for (const SlotKey& key : host->slots) {
      const Slot& other = state_.slots().at(key);
      const std::optional<Span> span = other.span_at(std::max(start(), turn_.now));
      if (other.kind == ReservationKind::maintenance && other.phase == SlotPhase::kept && span &&
          span->start < end()) {
        return fmt::format("node {} is wanted for maintenance", host->spec.name);
      }
    }
    if (!host->spec.capacity().covers(part.granted))
      return fmt::format("node {} no longer has {}", host->spec.name, in_words(part.granted));
    if (host->usable()) return "";
    const auto is_here = [&](AttemptId id) { return state_.attempts.at(id).place_of(node); };
    const bool is_lost =
        host->connected
            ? std::ranges::none_of(tenants, [&](AttemptId id) { return is_here(id).has_value(); })
            : is_due(std::min(host->down_since + state_.node_timeout,
                              std::max(start() - policy().grace, host->down_since + kRedial)));
    return is_lost ? core::trouble_with(*host) : "";
  }

  void replace_lost_nodes(const std::vector<AttemptId>& tenants) {
    std::set<NodeId> lost;
    std::string trouble;
    for (const Allotment& part : slot_.nodes) {
      std::string own = trouble_with(part, tenants);
      if (own.empty()) continue;
      lost.insert(part.node);
      trouble = std::move(own) + ", and no other can take its place";
    }
    // Another look at the same instant must not ask for a further one.
    const bool has_just_looked = slot_.due == turn_.now + kBetweenSearches;
    if (lost.empty() ? slot_.trouble.empty() : !has_just_looked && !is_due(slot_.due)) return;
    Slot slot = slot_;
    slot.due = turn_.now + kBetweenSearches;
    std::optional<sched::Vacancy> vacancy = lost.empty() ? std::nullopt : replacement(lost);
    slot.trouble = vacancy ? "" : trouble;
    if (vacancy) slot.nodes = std::move(vacancy->nodes);
    vacancy || slot.trouble != slot_.trouble ? change(std::move(slot))
                                             : state_.set_slot(std::move(slot));
  }

  // Jobs that have a limit are requeued only at the last, since the node may yet come back.
  std::optional<sched::Vacancy> replacement(const std::set<NodeId>& lost) {
    if (takes_leftovers(state_.policy(), slot_))
      return find_replacement(turn_, slot_, lost, sched::Push::none);
    auto vacancy = find_replacement(turn_, slot_, lost, sched::Push::unlimited);
    if (vacancy || !is_due(start() - policy().grace)) return vacancy;
    return find_replacement(turn_, slot_, lost, sched::Push::any);
  }

  Turn& turn_;
  SiteState& state_;
  const Slot& slot_;
};

}  // namespace

void review_slots(Turn& turn) {
  for (const SlotKey& key : slots_of(turn.state)) Upkeep(turn, turn.state.slots().at(key)).run();
}

}  // namespace sheaf::core
