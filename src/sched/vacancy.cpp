#include "sched/vacancy.h"

#include <algorithm>
#include <array>
#include <set>

#include "sched/fences.h"

namespace sheaf::sched {
namespace {

// Two series that keep meeting after so many shifts are taken to do so for ever.
constexpr int kMostShifts = 256;
constexpr int kMostEarlierTries = 16;

// Without the slot that is being placed.
class NodeFuture {
 public:
  NodeFuture(const Books& books, const Host& host, const Search& search, Instant now)
      : host_(&host),
        slot_(search.slot),
        timeline_(Room(host.spec, host.health.busy_gpus, nullptr), {}, now) {
    Fences fences = fences_on(books, host, now, SIZE_MAX);
    std::erase_if(fences, [&](const Fence& it) { return it.slot->key == slot_->key; });
    for (const Fence& fence : fences) fence_off(timeline_, fence, books, host, now);
    for (auto [key, hold] : host.holds()) {
      const Tenant& tenant = books.tenants().at(key.second);
      if (tenant.slot == slot_->key) continue;
      const auto own = std::ranges::find_if(
          fences, [&](const Fence& it) { return it.covers(now) && tenant.slot == it.slot->key; });
      const bool may_push =
          search.push == Push::any || (search.push == Push::unlimited && hold.until >= kNoEnd);
      if (own != fences.end()) {
        hold.until = std::min(hold.until, own->hold.until);
      } else if (tenant.leaving || (may_push && tenant.requeue)) {
        hold.until = std::min(hold.until, search.cleared);
      }
      timeline_.take(hold, now);
    }
  }

  [[nodiscard]] const Host& host() const { return *host_; }

  // For its first time, such that it has room every time. kNoEnd if it never has.
  [[nodiscard]] Instant earliest(Instant start) const {
    int shifts = 0;
    for (std::size_t at = 0; at < slot_->starts.size();) {
      const Duration offset = slot_->starts[at] - slot_->starts[0];
      const Instant found = timeline_.earliest(request(), start + offset).value_or(kNoEnd);
      if (found >= kNoEnd || shifts > kMostShifts) return kNoEnd;
      if (found == start + offset) {
        ++at;
        continue;
      }
      start = std::chrono::ceil<Seconds>(found - offset);
      at = 0;
      ++shifts;
    }
    return room_from(start).fits(request()) ? start : kNoEnd;
  }

  [[nodiscard]] Room room_from(Instant start) const {
    Room room = timeline_.least(start, start + slot_->length());
    for (const Instant each : slot_->starts) {
      const Instant from = start + (each - slot_->starts[0]);
      room.narrow_to(timeline_.least(from, from + slot_->length()));
    }
    return room;
  }

 private:
  [[nodiscard]] const Request& request() const { return slot_->terms.request; }

  const Host* host_;
  const Slot* slot_;
  Timeline timeline_;
};

// No moment before the n-th earliest opening can have n nodes, so each step may skip to that.
Instant common_start(const std::vector<NodeFuture>& nodes, int count, Instant start) {
  while (start < kNoEnd) {
    std::vector<Instant> openings;
    openings.reserve(nodes.size());
    for (const NodeFuture& node : nodes) openings.push_back(node.earliest(start));
    std::ranges::nth_element(openings, openings.begin() + count - 1);
    if (std::exchange(start, openings[count - 1]) == start) break;
  }
  return start;
}

enum Choice : std::uint8_t { kHasIt, kIsFree, kMustBeCleared, kChoices };

// Also adds up the choices that it had to make.
Vacancy pick(const Books& books, const Search& search, const std::vector<NodeFuture>& nodes,
             Instant start, Instant now, int& cost) {
  const Slot& slot = *search.slot;
  const Request& request = slot.terms.request;
  std::array<std::vector<const NodeFuture*>, kChoices> by_choice;
  for (const NodeFuture& node : nodes) {
    if (node.earliest(start) != start) continue;
    const NodeFuture untouched(books, node.host(), {&slot, Push::none, search.cleared}, now);
    const Choice choice = slot.has(node.host().id)             ? kHasIt
                          : untouched.earliest(start) == start ? kIsFree
                                                               : kMustBeCleared;
    by_choice.at(choice).push_back(&node);
  }
  Vacancy vacancy{.start = start, .gpu_permille = slot.gpu_permille};
  for (int choice = 0; choice < kChoices; ++choice) {
    for (const NodeFuture* node : by_choice.at(choice)) {
      if (std::ssize(vacancy.nodes) == request.nodes) break;
      cost += choice;
      const NodeId id = node->host().id;
      if (choice == kHasIt) {
        vacancy.nodes.push_back(*std::ranges::find(slot.nodes, id, &Allotment::node));
        continue;
      }
      // Of the GPUs that would do, those that nobody need give up.
      Room room = node->room_from(start);
      Room spare = room;
      spare.narrow_to(node->host().room());
      if (spare.free_for(request).gpus >= request.gpus) room = spare;
      Hold hold = room.hold_for(request, room);
      vacancy.gpu_permille = hold.gpu_permille;
      vacancy.nodes.push_back({id, hold.resources, std::move(hold.gpu_ids)});
    }
  }
  return vacancy;
}

}  // namespace

std::optional<Vacancy> find_vacancy(const Books& books, const Search& search,
                                    const std::vector<Crew>& crews, Instant now) {
  const Slot& slot = *search.slot;
  std::optional<Vacancy> best;
  int least_cost = 0;
  for (const Crew& crew : crews) {
    std::vector<NodeFuture> nodes;
    nodes.reserve(crew.size());
    for (const Candidate* it : crew)
      nodes.emplace_back(books, books.hosts.at(it->node), search, now);
    const Instant start = common_start(nodes, slot.terms.request.nodes, slot.starts.front());
    if (start >= kNoEnd || (best && best->start < start)) continue;
    int cost = 0;
    Vacancy vacancy = pick(books, search, nodes, start, now, cost);
    if (best && best->start == start && least_cost <= cost) continue;
    best = std::move(vacancy);
    least_cost = cost;
  }
  return best;
}

// Such a slot ends just as another begins.
std::optional<Instant> vacancy_before(const Books& books, const Search& search,
                                      const std::vector<Crew>& crews, Instant earliest,
                                      Instant now) {
  Slot slot = *search.slot;
  if (slot.starts.size() > 1) return std::nullopt;
  std::set<Instant> tries;
  for (const auto& [key, other] : books.slots()) {
    for (const Instant from : other.starts) {
      const Instant start = from - slot.length();
      if (start >= earliest && start < slot.starts[0]) tries.insert(start);
    }
  }
  int left = kMostEarlierTries;
  for (auto start = tries.rbegin(); start != tries.rend() && left-- > 0; ++start) {
    slot.starts = {*start};
    const auto found = find_vacancy(books, {&slot, search.push, search.cleared}, crews, now);
    if (found && found->start == *start) return *start;
  }
  return std::nullopt;
}

}  // namespace sheaf::sched
