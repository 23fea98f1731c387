// timeline.h: answers "when will this node have room for this long?"
//
// Intervals are half-open: a job ending at noon does not block one starting at noon.
#pragma once

#include <optional>
#include <vector>

#include "sched/room.h"

namespace sheaf::sched {

// kForever for a request with no time limit.
[[nodiscard]] inline Instant end_of(const Request& request, Instant start) {
  return request.time ? start + *request.time : kForever;
}

class Timeline {
 public:
  // `empty` is the node's room with nothing on it. The holds come soonest end first.
  Timeline(Room empty, const std::vector<const Hold*>& holds, Instant now);

  // From `from` until the hold's own end.
  void take(const Hold& hold, Instant from) { change(hold, from, true); }
  void give_back(const Hold& hold, Instant from) { change(hold, from, false); }

  // What is free all that time.
  [[nodiscard]] Room least(Instant from, Instant until) const;
  // Empty when it would not fit even after every hold has ended.
  [[nodiscard]] std::optional<Instant> earliest(const Request& request, Instant not_before) const;

 private:
  // It lasts until the next one begins, and the last for ever.
  struct Stretch {
    Instant from;
    Room room;
  };

  void change(const Hold& hold, Instant from, bool takes);
  [[nodiscard]] std::size_t stretch_at(Instant time) const;
  std::size_t split_at(Instant time);

  std::vector<Stretch> stretches_;
};

}  // namespace sheaf::sched
