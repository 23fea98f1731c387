#include "sched/ladder.h"

#include <algorithm>

namespace sheaf::sched {

Ladder::Ladder(const std::vector<FreedCpus>& freed, Instant now) : now_(now) {
  for (const auto& [time, cpus] : freed) {
    if (cpus > 0) freed_[std::max(time, now)] += cpus;
  }
}

std::optional<Instant> Ladder::start_for(std::int64_t cpus) const {
  for (const auto& [time, count] : freed_) {
    cpus -= count;
    if (cpus <= 0) return time;
  }
  return std::nullopt;
}

std::optional<Instant> Ladder::next_change() const {
  const auto next = freed_.upper_bound(now_);
  return next == freed_.end() ? std::nullopt : std::optional(next->first);
}

void Ladder::take(std::int64_t cpus, Instant until) {
  std::int64_t taken = 0;
  while (taken < cpus && !freed_.empty()) {
    auto& [time, count] = *freed_.begin();
    const std::int64_t part = std::min(count, cpus - taken);
    until = std::max(until, time);
    taken += part;
    count -= part;
    if (count == 0) freed_.erase(freed_.begin());
  }
  if (taken > 0) freed_[until] += taken;
}

std::vector<FreedCpus> Ladder::steps(std::size_t most) const {
  // The first half stay as they are, because the soonest decide most offers.
  const std::size_t exact = most / 2;
  const std::size_t merged = freed_.size() / (most - exact) + 1;
  std::vector<FreedCpus> steps;
  std::size_t at = 0;
  for (const auto& [time, cpus] : freed_) {
    if (at < exact || (at - exact) % merged == 0) steps.emplace_back();
    steps.back() = {time, steps.back().cpus + cpus};
    ++at;
  }
  return steps;
}

}  // namespace sheaf::sched
