#include "sched/host.h"

#include <algorithm>

#include "sched/matching.h"

namespace sheaf::sched {

void Host::take(AttemptId attempt, Hold hold) {
  release(attempt);
  allocated_ = allocated_ + hold.resources;
  held_gpus_.insert(hold.gpu_ids.begin(), hold.gpu_ids.end());
  holds_.emplace(attempt, std::move(hold));
}

void Host::release(AttemptId attempt) {
  const auto found = holds_.find(attempt);
  if (found == holds_.end()) return;
  allocated_ = allocated_ - found->second.resources;
  for (const std::string& gpu : found->second.gpu_ids) held_gpus_.erase(gpu);
  holds_.erase(found);
}

Resources Host::free_for(const Request& request) const {
  Resources free = spec.capacity() - allocated_;
  free.gpus = static_cast<int>(free_gpus(request).size());
  return free;
}

std::vector<std::string> Host::free_gpus(const Request& request) const {
  std::vector<std::string> ids;
  for (const Gpu& gpu : spec.gpus) {
    const bool taken = held_gpus_.contains(gpu.id) || std::ranges::count(health.busy_gpus, gpu.id);
    if (!taken && suits(gpu, request)) ids.push_back(gpu.id);
  }
  return ids;
}

std::optional<Opening> Host::opening_for(const Request& request) const {
  // Holds with no end go oldest first. So the set that a request waits for only ever shrinks, and
  // younger jobs cannot keep it waiting.
  std::vector<const Hold*> by_end;
  by_end.reserve(holds_.size());
  for (const auto& [attempt, hold] : holds_) by_end.push_back(&hold);
  std::ranges::stable_sort(by_end, {},
                           [](const Hold* hold) { return hold->until.value_or(Instant::max()); });

  const Resources need = demand(request, spec);
  Resources free = free_for(request);
  std::optional<Instant> time = Instant::min();
  for (const Hold* hold : by_end) {
    if (free.covers(need)) break;
    Resources freed = hold->resources;
    freed.gpus = static_cast<int>(std::ranges::count_if(spec.gpus, [&](const Gpu& gpu) {
      return suits(gpu, request) && std::ranges::count(hold->gpu_ids, gpu.id) > 0;
    }));
    free = free + freed;
    time = hold->until;
  }
  if (!free.covers(need)) return std::nullopt;
  return Opening{.time = time, .spare = free - need};
}

}  // namespace sheaf::sched
