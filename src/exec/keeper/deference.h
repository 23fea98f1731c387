// deference.h: what a node's owner wants of an attempt, and what that makes of the site's orders.
#pragma once

#include "exec/protocol.h"
#include "exec/timetable.h"

namespace sheaf::keeper {

class Deference {
 public:
  void hear(const Yield& yield);
  // On a lent node, an attempt must not run while nobody would notice the owner's return, nor keep
  // the owner's memory for long.
  void watch_agent(bool is_there, Moment now);
  [[nodiscard]] Moment next_wake() const { return leave_at_; }
  [[nodiscard]] const Yield& yield() const { return yield_; }

 private:
  Yield yield_;
  Moment leave_at_ = kNever;
};

[[nodiscard]] Orders overruled(Orders orders, const Yield& yield);

}  // namespace sheaf::keeper
