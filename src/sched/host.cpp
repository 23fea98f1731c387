#include "sched/host.h"

#include <set>

#include "sched/lending.h"

namespace sheaf::sched {

Steadiness Host::steadiness_at(Instant now) const {
  return after(steadiness, now - open_since.value_or(now), false);
}

std::optional<Instant> Host::first_fit(const Request& request, Instant from) const {
  return sched::first_fit(lending.spells, request, from);
}

void Host::take(AttemptId attempt, Hold hold) {
  allocated_ = allocated_ + hold.resources;
  const Instant until = ends_[attempt] = hold.until;
  holds_.emplace(std::pair(until, attempt), std::move(hold));
}

void Host::release(AttemptId attempt) {
  const auto end = ends_.extract(attempt);
  if (end) allocated_ = allocated_ - holds_.extract({end.mapped(), attempt}).mapped().resources;
}

std::vector<AttemptId> Host::attempts() const {
  std::vector<AttemptId> all;
  all.reserve(ends_.size());
  for (const auto& [attempt, end] : ends_) all.push_back(attempt);
  return all;
}

const Hold& Host::hold_of(AttemptId attempt) const {
  return holds_.at({ends_.at(attempt), attempt});
}

Resources Host::allocated() const {
  std::set<std::string_view> gpus;
  for (const auto& [key, hold] : holds_) gpus.insert(hold.gpu_ids.begin(), hold.gpu_ids.end());
  Resources sum = allocated_;
  sum.gpus = static_cast<int>(gpus.size());
  return sum;
}

Room Host::room(const Queue* queue) const {
  Room room(spec, health.busy_gpus, queue);
  if (allocated_.gpus == 0 && (queue == nullptr || !queue->jobs_per_node)) {
    room.take(allocated_);
    return room;
  }
  for (const auto& [key, hold] : holds_) room.take(hold);
  return room;
}

}  // namespace sheaf::sched
