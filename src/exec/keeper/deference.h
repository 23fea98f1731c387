// deference.h: what a node's owner wants of an attempt, and what that makes of the site's orders.
#pragma once

#include <algorithm>

#include "exec/protocol.h"
#include "exec/timetable.h"

namespace sheaf::keeper {

class Deference {
 public:
  void hear(const Yield& yield, Moment now);
  void keep_time(Moment now);
  // On a lent node, an attempt must not run while nobody would notice the owner's return, nor keep
  // the owner's memory for long.
  void watch_agent(bool is_there, Moment now);
  [[nodiscard]] Moment next_wake() const { return std::min(leave_at_, vanish_at_); }
  [[nodiscard]] const Yield& yield() const { return yield_; }

 private:
  Yield yield_;
  Moment leave_at_ = kNever;
  Moment vanish_at_ = kNever;
};

[[nodiscard]] Orders overruled(Orders orders, const Yield& yield);

}  // namespace sheaf::keeper
