#include "sched/timeline.h"

#include <algorithm>

namespace sheaf::sched {

Timeline::Timeline(Room empty, const std::vector<const Hold*>& holds, Instant now) {
  for (const Hold* hold : holds) empty.take(*hold);
  stretches_.reserve(holds.size() + 3);
  stretches_.push_back({now, std::move(empty)});
  for (const Hold* hold : holds) {
    // One that is past its limit is being ended, but has not gone yet.
    const Instant end = std::max(hold->until, now + Duration{1});
    if (stretches_.back().from < end) stretches_.push_back({end, stretches_.back().room});
    stretches_.back().room.give_back(*hold);
  }
}

std::size_t Timeline::stretch_at(Instant time) const {
  const auto next = std::ranges::upper_bound(stretches_, time, {}, &Stretch::from);
  return next == stretches_.begin() ? 0 : static_cast<std::size_t>(next - stretches_.begin()) - 1;
}

std::size_t Timeline::split_at(Instant time) {
  const std::size_t at = stretch_at(time);
  if (stretches_[at].from >= time) return at;
  stretches_.insert(stretches_.begin() + static_cast<std::ptrdiff_t>(at) + 1,
                    {time, stretches_[at].room});
  return at + 1;
}

void Timeline::change(const Hold& hold, Instant from, bool takes) {
  if (hold.until <= from) return;
  const std::size_t first = split_at(from);
  const std::size_t end = hold.until >= kForever ? stretches_.size() : split_at(hold.until);
  for (std::size_t at = first; at < end; ++at) {
    takes ? stretches_[at].room.take(hold) : stretches_[at].room.give_back(hold);
  }
}

Room Timeline::least(Instant from, Instant until) const {
  std::size_t at = stretch_at(from);
  Room room = stretches_[at].room;
  for (++at; at < stretches_.size() && stretches_[at].from < until; ++at) {
    room.narrow_to(stretches_[at].room);
  }
  return room;
}

std::optional<Instant> Timeline::earliest(const Request& request, Instant not_before) const {
  const Resources need = stretches_.front().room.need_of(request);
  for (std::size_t first = stretch_at(not_before); first < stretches_.size(); ++first) {
    const Instant start = std::max(not_before, stretches_[first].from);
    const Instant end = end_of(request, start);
    std::size_t at = first;
    const auto is_within = [&] { return at < stretches_.size() && stretches_[at].from < end; };
    while (is_within() && stretches_[at].room.fits(request, need)) ++at;
    if (is_within()) {
      first = at;
    } else if (request.gpus == 0 || least(start, end).fits(request)) {
      // A job keeps its cards, so it is not enough that some are free at each moment.
      return start;
    }
  }
  return std::nullopt;
}

}  // namespace sheaf::sched
