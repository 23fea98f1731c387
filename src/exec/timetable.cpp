#include "exec/timetable.h"

#include <algorithm>

namespace sheaf::keeper {

using namespace std::chrono_literals;

Timetable::Timetable(Moment start, std::optional<Seconds> warn_before)
    : warn_before_(warn_before), running_since_(start) {}

void Timetable::set_limit(std::optional<Seconds> limit, Moment now) {
  if (limit == limit_) return;
  const bool was_warned = limit_ && !warning_at_;
  limit_ = limit;
  warning_at_.reset();
  if (!limit || !warn_before_) return;
  const Duration at = *limit - *warn_before_;
  if (was_warned && at <= run_time(now)) return;
  warning_is_early_ = at <= 0s;
  warning_at_ = warning_is_early_ ? Duration(500ms) : at;
}

void Timetable::set_suspended(bool suspended, Moment now) {
  if (running_since_) banked_ += now - *running_since_;
  running_since_ = suspended ? std::nullopt : std::optional(now);
}

void Timetable::kill_after(Duration patience, Moment now) {
  kill_at_ = std::min(kill_at_, now + patience);
}

Duration Timetable::run_time(Moment now) const {
  return std::chrono::floor<Duration>(banked_ + (now - running_since_.value_or(now)));
}

Moment Timetable::next() const {
  if (kill_at_ != kNever) return kill_at_;
  if (!running_since_ || !limit_) return kNever;
  return *running_since_ - banked_ + std::min(*limit_, warning_at_.value_or(*limit_));
}

Due Timetable::take_due(Moment now) {
  if (now < next()) return Due::nothing;
  if (kill_at_ != kNever) {
    kill_at_ = now + kill_gap_;
    kill_gap_ = std::min<Duration>(2 * kill_gap_, 10s);
    return Due::kill;
  }
  if (!warning_at_ || *warning_at_ > run_time(now)) return Due::time_limit;
  if (warning_is_early_) {
    warning_at_ = run_time(now) + 1s;
    return Due::early_warning;
  }
  warned();
  return Due::warning;
}

void Pace::restart(Moment now) {
  gap_ = 20ms;
  next_ = now + gap_;
}

void Pace::sampled(Moment now, Clock::duration cost) {
  gap_ = std::min(gap_ + gap_ / 4, widest_);
  next_ = now + std::max<Clock::duration>(gap_, 50 * cost);
}

}  // namespace sheaf::keeper
