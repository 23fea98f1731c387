#include "sched/clearance.h"

#include <algorithm>
#include <array>

#include "sched/fences.h"

namespace sheaf::sched {
namespace {

using namespace std::chrono_literals;

// A keeper's clock starts a moment after the site's, and a limit is rounded up to a second.
constexpr Duration kLag = 400ms;
constexpr Duration kRounding = 1s;

class Clearance {
 public:
  Clearance(Books& books, const Host& host, Decisions& decisions, Instant now)
      : books_(books), host_(host), decisions_(decisions), now_(now) {}

  void run() {
    Fences fences = fences_on(books_, host_, now_, 2);
    std::erase_if(fences, [](const Fence& it) { return it.slot->phase != SlotPhase::kept; });
    for (const Fence& fence : fences) {
      for (const Instant time :
           {fence.from - grace(), fence.from, fence.from + kLag, fence.hold.until}) {
        if (time > now_) decisions_.wake_by(time);
      }
      if (host_.connected && now_ >= fence.from - grace()) clear(fence, fences);
    }
  }

 private:
  [[nodiscard]] Seconds grace() const { return books_.policy().reservations.grace; }

  void clear(const Fence& fence, Fences up) {
    const Instant time = std::max(fence.from, now_);
    const bool is_late = now_ >= fence.from + kLag;
    std::erase_if(up, [&](const Fence& it) { return !it.covers(time); });
    if (std::ranges::any_of(up, &Fence::closes_node))
      std::erase_if(up, [](const Fence& it) { return !it.closes_node(); });
    Room room(host_.spec, {}, nullptr);
    for (const Fence& each : up) room.take(each.hold);

    // In the order in which they are to go.
    std::array<std::vector<AttemptId>, 3> tiers;
    std::vector<AttemptId> present = host_.attempts();
    std::ranges::reverse(present);
    for (const AttemptId id : present) {
      const Tenant& tenant = books_.tenants().at(id);
      const Hold& hold = host_.hold_of(id);
      const auto own =
          std::ranges::find_if(up, [&](const Fence& it) { return tenant.slot == it.slot->key; });
      if (own == up.end() && !stays(tenant, hold, fence, is_late)) continue;
      room.take(hold);
      if (own != up.end()) {
        room.give_back(inside(*own, hold));
      } else if (tenant.leaving || hold.until <= now_) {
        tiers[0].push_back(id);
      } else if (tenant.requeue) {
        tiers[hold.until >= kNoEnd ? 1 : 2].push_back(id);
      }
    }

    std::vector<AttemptId> chosen;
    for (const auto& tier : tiers) {
      for (const AttemptId id : tier) {
        if (!room.lacks_any_of(host_.hold_of(id))) continue;
        room.give_back(host_.hold_of(id));
        chosen.insert(chosen.begin(), id);
      }
    }
    for (const AttemptId id : chosen) {
      room.take(host_.hold_of(id));
      if (!room.lacks_any_of(host_.hold_of(id))) continue;
      room.give_back(host_.hold_of(id));
      books_.set_leaving(id);
      decisions_.clearings.push_back({id, fence.slot->key, is_late});
    }
  }

  // One that is due to end about then gets the chance to.
  bool stays(const Tenant& tenant, const Hold& hold, const Fence& fence, bool is_late) {
    if (!is_late) {
      const bool has_own_slot = books_.is_in_slot(tenant) && !fence.closes_node();
      return !tenant.leaving && !has_own_slot && hold.until > fence.from + grace();
    }
    if (tenant.leaving || hold.until > fence.from + kRounding || hold.until + kLag <= now_)
      return true;
    decisions_.wake_by(hold.until + kLag);
    return false;
  }

  Books& books_;
  const Host& host_;
  Decisions& decisions_;
  Instant now_;
};

}  // namespace

void clear_slots(Books& books, Decisions& decisions, Instant now) {
  for (const auto& [id, host] : books.hosts) {
    if (!host.slots.empty() && host.is(NodeKind::agent))
      Clearance(books, host, decisions, now).run();
  }
}

}  // namespace sheaf::sched
