// host.h: one node as the scheduler sees it: what it has, who holds what, and until when.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "classad/ad.h"
#include "model/records.h"
#include "sched/room.h"

namespace sheaf::sched {

// Whether a node reports its readings as they change. Otherwise they may be of any age.
enum class Watch : std::uint8_t { off, asked, on };

class Host : public NodeRecord {
 public:
  using Holds = std::map<std::pair<Instant, AttemptId>, Hold>;  // The soonest to end first.

  Health health;
  bool connected = false;
  Instant down_since{};               // Or since the site came up, if that was later.
  std::optional<Instant> open_since;  // Of a lent node that is there for jobs.
  std::optional<Instant> woken_at;
  bool is_hard_to_wake = false;
  Readings readings;
  Watch watch = Watch::off;
  Resources others;                   // Of an engine's node: what the engine's own users have,
  Resources borrowed;                 // and what Sheaf has.
  std::optional<Instant> idle_since;  // Of a pilot.
  Pool pool;                          // What the policy says of its pool. The Board keeps it.
  std::vector<SlotKey> slots;         // Those that have part of it. Likewise.
  // The Matchmaker keeps these two.
  classad::Ad ad;
  std::uint64_t read_at = 0;

  [[nodiscard]] bool usable() const { return is_sound() && lending.closed.empty(); }
  [[nodiscard]] bool is_sound() const { return connected && !drained && health.fault.empty(); }
  // With what it has shown since its record was written.
  [[nodiscard]] Steadiness steadiness_at(Instant now) const;
  // The first moment from then on that its hours allow.
  [[nodiscard]] std::optional<Instant> first_fit(const Request& request, Instant from) const;
  // False for a pilot or a lab's hours that would end before the task might.
  [[nodiscard]] bool lasts_for(const Request& request, Instant now) const {
    // An interactive task with no limit takes the time that is left, unless that is a moment.
    constexpr Seconds kMoment{30};
    if (!lending.spells.empty()) return first_fit(request, now) == now;
    return !pilot || (!pilot->leaving && (request.time || request.interactive) &&
                      now + request.time.value_or(kMoment) <= pilot->until.value_or(kForever));
  }

  [[nodiscard]] const Holds& holds() const { return holds_; }
  [[nodiscard]] std::vector<AttemptId> attempts() const;  // Oldest first.
  [[nodiscard]] const Hold& hold_of(AttemptId attempt) const;

  // Counts a GPU once, however many share it.
  [[nodiscard]] Resources allocated() const;
  [[nodiscard]] int free_cpus() const { return spec.cpus - allocated_.cpus; }
  // Now, for a job of this queue.
  [[nodiscard]] Room room(const Queue* queue = nullptr) const;

  void take(AttemptId attempt, Hold hold);
  void release(AttemptId attempt);

 private:
  Holds holds_;
  std::map<AttemptId, Instant> ends_;
  Resources allocated_;
};

using Hosts = std::map<NodeId, Host>;

}  // namespace sheaf::sched
