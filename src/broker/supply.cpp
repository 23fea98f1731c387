#include "broker/supply.h"

#include <algorithm>

#include "sched/pace.h"

namespace sheaf::broker {
namespace {

constexpr int kMostFittings = 200;

}  // namespace

Supply::Supply(std::int64_t capacity, Returns taken, Instant now) : capacity_(capacity) {
  std::ranges::sort(taken);
  steps_.reserve(taken.size() + 1);
  steps_.push_back({now, capacity});
  for (const auto& [until, amount] : taken) steps_.front().free -= amount;
  for (const auto& [until, amount] : taken) {
    // What is overdue has not come back yet.
    const Instant from = std::max(until, now + Seconds{1});
    if (steps_.back().from != from) steps_.push_back({from, steps_.back().free});
    steps_.back().free += amount;
  }
}

std::vector<Instant> Supply::fit(const Batch& batch, std::int64_t noted) {
  const std::int64_t amount = std::min(batch.amount, capacity_);
  const Duration length = std::max<Duration>(batch.length, Seconds{1});
  std::vector<Instant> starts;
  std::int64_t left = amount > 0 ? batch.tasks : 0;
  for (Instant from = batch.not_before;
       left > 0 && (std::ssize(starts) < noted || fittings_ < kMostFittings); ++fittings_) {
    const Step gap = first_gap(amount, length, from);
    const std::int64_t together = std::min(left, gap.free / amount);
    take(together * amount, gap.from, gap.from + length);
    starts.resize(std::min(noted, std::ssize(starts) + together), gap.from + backlog_);
    left -= together;
    from = gap.from;
  }
  if (left > 0)
    backlog_ =
        sched::scaled(backlog_ + sched::scaled(interval(batch), static_cast<double>(left)), 1);
  return starts;
}

Duration Supply::interval(const Batch& batch) const {
  const std::int64_t at_once =
      std::max<std::int64_t>(capacity_ / std::max<std::int64_t>(batch.amount, 1), 1);
  return std::max(batch.length / at_once, Duration{1});
}

Supply::Step Supply::first_gap(std::int64_t amount, Duration length, Instant not_before) const {
  auto step = std::ranges::upper_bound(steps_, not_before, {}, &Step::from);
  if (step != steps_.begin()) --step;
  Step gap{std::max(not_before, step->from), capacity_};
  for (; step != steps_.end() && step->from < gap.from + length; ++step) {
    gap.free = std::min(gap.free, step->free);
    // The last step has it all.
    if (step->free < amount) gap = {std::next(step)->from, capacity_};
  }
  return gap;
}

void Supply::take(std::int64_t amount, Instant from, Instant until) {
  const std::size_t first = split_at(from);
  const std::size_t end = split_at(until);
  for (std::size_t at = first; at < end; ++at) steps_[at].free -= amount;
}

std::size_t Supply::split_at(Instant time) {
  auto step = std::ranges::lower_bound(steps_, time, {}, &Step::from);
  if (step == steps_.end() || step->from != time) {
    step = steps_.insert(step, {time, std::prev(step)->free});
  }
  return static_cast<std::size_t>(step - steps_.begin());
}

}  // namespace sheaf::broker
