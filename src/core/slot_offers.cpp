#include "core/slot_offers.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/admission.h"
#include "core/reception.h"
#include "core/slots.h"
#include "model/hours.h"
#include "model/limits.h"

namespace sheaf::core {
namespace {

using sched::Slot;

constexpr std::size_t kMostSlots = 4096;
constexpr Seconds kMostSkew{60};

double cpu_hours_of(const Slot& slot) {
  double cpus = 0;
  for (const Allotment& part : slot.nodes) cpus += part.granted.cpus;
  return cpus * in_hours(slot.length());
}

Result<void> check_limits(const SiteState& state, const Slot& slot, Instant now) {
  const ReservationPolicy& limits = state.policy().reservations;
  if (state.slots().size() >= kMostSlots) return invalid("it has too many reservations");
  if (slot.kind != ReservationKind::personal) return {};
  std::set<std::pair<NodeId, ReservationId>> others;
  double hours = cpu_hours_of(slot);
  for (const auto& [key, other] : state.slots()) {
    if (other.kind != slot.kind || other.phase == SlotPhase::leaving || !other.user.is(slot.user))
      continue;
    hours += cpu_hours_of(other);
    others.emplace(key.home, key.reservation);
  }
  others.erase({slot.key.home, slot.key.reservation});
  SHEAF_TRY(check_booker(state.policy(), slot.user, slot.terms, std::ssize(others)));
  if (slot.length() > limits.max_time) {
    return invalid(fmt::format("a reservation may last {}, not {}", in_words(limits.max_time),
                               in_words(slot.length())));
  }
  if (slot.starts.front() > now + limits.max_ahead)
    return invalid(
        fmt::format("a reservation may begin {} ahead at most", in_words(limits.max_ahead)));
  if (limits.max_cpu_hours && hours > static_cast<double>(*limits.max_cpu_hours)) {
    return invalid(fmt::format("{} may have {} reserved, and this would make {:.4g}",
                               slot.user.name, counted(*limits.max_cpu_hours, "CPU hour"), hours));
  }
  return {};
}

Result<FoundSlot> admit_and_find(Turn& turn, SlotWish wish, bool portable) {
  Slot& slot = wish.slot;
  slot.terms.request.portable = portable;
  if (slot.kind == ReservationKind::personal)
    slot.terms = SHEAF_TRY(admit_visitor_or_slot(turn, slot.user, slot.terms));
  SHEAF_TRY(check_limits(turn.state, slot, turn.now));
  FoundSlot found = SHEAF_TRY(find_slot(turn, wish));
  SHEAF_TRY(check_limits(turn.state, found.slot, turn.now));
  return found;
}

// Nodes that could run any job of its user's are better than those that take only portable ones.
Result<FoundSlot> best_slot(Turn& turn, const SlotWish& wish) {
  if (turn.state.stopping) return invalid("it is stopping");
  if (turn.state.hosts.empty()) return invalid("it has no nodes");
  close_slot(turn, wish.slot.key);
  if (turn.state.slots().contains(wish.slot.key))
    return invalid("its engine has yet to let go of the last try");
  const bool is_portable = wish.slot.terms.request.portable || wish.slot.user.is_guest();
  Result<FoundSlot> first = admit_and_find(turn, wish, is_portable && !wish.in_place);
  if (is_portable || wish.in_place) return first;
  Result<FoundSlot> second = admit_and_find(turn, wish, true);
  return second && (!first || second->slot.starts[0] < first->slot.starts[0]) ? second : first;
}

peer::Kept refusal(const SlotKey& key, std::string why) {
  if (why.starts_with(kCouldNeverRun)) why.erase(0, kCouldNeverRun.size());
  return {.reservation = key.reservation, .part = key.part, .why = std::move(why)};
}

Result<SlotWish> wish_of(Turn& turn, const PeerSaid& said, const peer::Book& book) {
  const Peer& peer = turn.state.grid.peers.at(said.peer);
  const Terms& terms = book.card.terms;
  if (!turn.state.policy().for_peer(peer.name).reserve)
    return invalid("it takes no reservations from this site");
  if (const Duration skew = std::chrono::abs(book.time - turn.now); skew > kMostSkew) {
    return invalid(fmt::format("its clock and this site's are {} apart",
                               in_words(std::chrono::floor<Seconds>(skew))));
  }
  if (book.part < 0 || book.part >= kMaxParts || book.start > turn.now + kMaxTime || terms.slot ||
      book.card.route.size() != 1 || !check({.parts = {{terms}}}, turn.now)) {
    return invalid("the request makes no sense");
  }
  Promise promise = SHEAF_TRY(assess(turn, said, book.card));
  return SlotWish{{{.key = {said.peer, book.reservation, book.part},
                    .user = std::move(promise.user),
                    .terms = std::move(promise.terms),
                    .starts = {book.start}}},
                  book.latest};
}

}  // namespace

bool is_among(const Policy& policy, const std::vector<std::string>& names, const User& user,
              const std::vector<std::string>& unix_groups) {
  if (lists(names, "*") || has_member({.members = names}, user.name, unix_groups)) return true;
  return std::ranges::any_of(names, [&](const std::string& name) {
    return lists(lineage_of(policy, user.name, unix_groups, name), name);
  });
}

Result<void> check_booker(const Policy& policy, const User& user, const Terms& terms,
                          std::int64_t has) {
  const ReservationPolicy& limits = policy.reservations;
  if (limits.users && !is_among(policy, *limits.users, user, terms.groups))
    return fail(ErrorCode::forbidden, fmt::format("{} may not reserve here", user.name));
  if (has < limits.max_count) return {};
  return fail(
      ErrorCode::conflict,
      fmt::format("{} may have {} at once", user.name, counted(limits.max_count, "reservation")),
      "`sheaf reserve list` shows them");
}

peer::Kept hold_slot(Turn& turn, const SlotWish& wish) {
  Result<FoundSlot> found = best_slot(turn, wish);
  if (!found) return refusal(wish.slot.key, found.error().message);
  peer::Kept answer = news_of(turn.state, found->slot);
  answer.earlier = found->earlier;
  answer.hold = turn.state.policy().reservations.hold;
  found->slot.due = turn.now + answer.hold;
  put_slot(turn, std::move(found->slot));
  return answer;
}

void book_heard(Turn& turn, const PeerSaid& said, const peer::Book& book) {
  const Result<SlotWish> wish = wish_of(turn, said, book);
  peer::Kept answer = wish
                          ? hold_slot(turn, *wish)
                          : refusal({said.peer, book.reservation, book.part}, wish.error().message);
  answer.question = book.question;
  turn.tell(said.peer, std::move(answer));
}

}  // namespace sheaf::core
