#include "sched/fences.h"

#include <algorithm>

namespace sheaf::sched {
namespace {

// Less than this is not worth starting for.
constexpr Seconds kShortestRun{30};

}  // namespace

Fences fences_on(const Books& books, const Host& host, Instant now, std::size_t times) {
  Fences fences;
  for (const SlotKey& key : host.slots) {
    const Slot& slot = books.slots().at(key);
    const Allotment& own = *std::ranges::find(slot.nodes, host.id, &Allotment::node);
    Fence fence{&slot, {}, {own.granted, own.gpu_ids, slot.gpu_permille}};
    if (fence.closes_node()) fence.hold.resources.cpus = host.spec.cpus;
    std::size_t left = times;
    for (auto start = slot.starts.begin(); start != slot.starts.end() && left > 0; ++start) {
      fence.from = *start;
      fence.hold.until = *start + slot.length() + (slot.engine.empty() ? Seconds{} : kEngineMargin);
      if (fence.hold.until <= now) continue;
      fences.insert(std::ranges::upper_bound(fences, fence.from, {}, &Fence::from), fence);
      --left;
    }
  }
  return fences;
}

Hold inside(const Fence& fence, Hold hold) {
  const Resources& kept = fence.hold.resources;
  if (kept.memory_mib == 0) hold.resources.memory_mib = 0;
  if (kept.tmp_mib == 0) hold.resources.tmp_mib = 0;
  if (kept.gpus == 0) hold.gpu_ids.clear();
  hold.queue = nullptr;
  hold.until = std::min(hold.until, fence.hold.until);
  return hold;
}

std::vector<Hold> holds_inside(const Fence& fence, const Books& books, const Host& host) {
  std::vector<Hold> holds;
  for (const auto& [key, hold] : host.holds()) {
    if (books.tenants().at(key.second).slot == fence.slot->key)
      holds.push_back(inside(fence, hold));
  }
  return holds;
}

Resources kept_idle(const Books& books, const Host& host, Instant now) {
  Resources idle;
  for (const Fence& fence : fences_on(books, host, now, 1)) {
    if (!fence.covers(now)) continue;
    idle = idle + fence.hold.resources;
    for (const Hold& hold : holds_inside(fence, books, host)) idle = idle - hold.resources;
  }
  return idle;
}

void fence_off(Timeline& timeline, const Fence& fence, const Books& books, const Host& host,
               Instant now) {
  timeline.take(fence.hold, std::max(fence.from, now));
  if (!fence.covers(now)) return;
  for (const Hold& hold : holds_inside(fence, books, host)) timeline.give_back(hold, now);
}

Timeline fenced_timeline(const Fences& fences, const Books& books, const Host& host, Instant now) {
  std::vector<const Hold*> holds;
  holds.reserve(host.holds().size());
  for (const auto& [key, hold] : host.holds()) holds.push_back(&hold);
  Timeline timeline(Room(host.spec, host.health.busy_gpus, nullptr), holds, now);
  for (const Fence& fence : fences) fence_off(timeline, fence, books, host, now);
  return timeline;
}

Instant heeds_until(const Profile& job, Instant start, const Policy& policy) {
  if (job.request.time || !job.requeue) return end_of(job.request, start);
  return start + policy.reservations.grace + kShortestRun;
}

Instant clear_of_slots(const Books& books, const Host& host, const Profile& job, Instant start,
                       Instant now) {
  if (host.slots.empty() || start >= kNoEnd) return start;
  const Fences fences = fences_on(books, host, now);
  const Instant end = heeds_until(job, start, books.policy());
  const auto first = std::ranges::find_if(
      fences, [&](const Fence& it) { return it.from < end && start < it.hold.until; });
  if (first == fences.end()) return start;
  Request request = job.request;
  if (end < kNoEnd) request.time = std::chrono::ceil<Seconds>(end - start);
  const auto clear = fenced_timeline(fences, books, host, now).earliest(request, start);
  // The caller has guessed when jobs with no limit will end.
  return clear && *clear < kNoEnd ? *clear : first->hold.until;
}

}  // namespace sheaf::sched
