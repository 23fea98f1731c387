#include "sched/backlog.h"

namespace sheaf::sched {

void Backlog::set(JobId job, const Profile& profile, std::int64_t ready_tasks) {
  if (const auto place = places_.find(job); place != places_.end()) {
    const auto shape = place->second;
    if (ready_tasks > 0 && shape->first == profile) {
      shape->second.ready[job] = ready_tasks;
      return;
    }
    places_.erase(place);
    shape->second.ready.erase(job);
    if (shape->second.ready.empty()) shapes_.erase(shape);
  }
  if (ready_tasks <= 0) return;
  const auto shape = shapes_.try_emplace(profile).first;
  shape->second.ready.emplace(job, ready_tasks);
  places_.emplace(job, shape);
}

const Shape* Backlog::shape_of(JobId job) const {
  const auto place = places_.find(job);
  return place == places_.end() ? nullptr : &place->second->second;
}

}  // namespace sheaf::sched
