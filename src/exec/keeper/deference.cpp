#include "exec/keeper/deference.h"

namespace sheaf::keeper {
namespace {

constexpr Seconds kLongestUnwatched{600};

}  // namespace

void Deference::hear(const Yield& yield, Moment now) {
  if (yield_.how >= Retreat::vacate && yield.how <= yield_.how) return;
  yield_ = yield;
  vanish_at_ = yield.how == Retreat::vacate ? now + yield.notice : kNever;
}

void Deference::keep_time(Moment now) {
  if (now >= vanish_at_) hear({Retreat::vanish, yield_.why}, now);
}

void Deference::watch_agent(bool is_there, Moment now) {
  if (is_there || yield_.how >= Retreat::vacate) {
    leave_at_ = kNever;
    return;
  }
  if (leave_at_ == kNever) leave_at_ = now + kLongestUnwatched;
  hear({now < leave_at_ ? Retreat::freeze : Retreat::vacate, "its node's agent is not running"},
       now);
}

Orders overruled(Orders orders, const Yield& yield) {
  // It has to run in order to save, whatever the site has said before. Only an owner comes first.
  if (orders.stop && orders.save) orders.suspend = false;
  if (yield.how == Retreat::freeze) orders.suspend = true;
  if (yield.how < Retreat::vacate) return orders;
  if (!orders.stop)
    orders = {.time_limit = orders.time_limit, .stop = true, .save = true, .eviction = yield.why};
  orders.kill = orders.kill || yield.how == Retreat::vanish;
  return orders;
}

}  // namespace sheaf::keeper
