#include "sched/backlog.h"

namespace sheaf::sched {

Backlog::Backlog(const Backlog& other, std::size_t jobs_of_each) {
  for (const auto& [profile, original] : other.shapes_) {
    const auto shape = shapes_.emplace_hint(shapes_.end(), profile, Shape{Findings{original}});
    for (const auto& [job, ready] : original.ready) {
      if (shape->second.ready.size() == jobs_of_each) break;
      shape->second.ready.emplace_hint(shape->second.ready.end(), job, ready);
      shape->second.tasks += ready.tasks;
      places_.emplace(job, shape);
    }
  }
}

void Backlog::add(JobId job, Profile profile, const Ready& ready) {
  const auto shape = shapes_.try_emplace(std::move(profile)).first;
  // Most jobs are the youngest, and a search would miss the cache at each level.
  shape->second.ready.emplace_hint(shape->second.ready.end(), job, ready);
  shape->second.tasks += ready.tasks;
  places_.emplace(job, shape);
  ++arrivals_;
}

void Backlog::update(JobId job, const Ready& ready) {
  const auto place = places_.find(job);
  if (place == places_.end()) return;
  Shape& shape = place->second->second;
  const auto entry = shape.ready.find(job);
  if (ready.tasks > entry->second.tasks) ++arrivals_;
  shape.tasks += ready.tasks - entry->second.tasks;
  entry->second = ready;
  if (ready.tasks > 0) return;
  shape.ready.erase(entry);
  if (shape.ready.empty()) shapes_.erase(place->second);
  places_.erase(place);
}

void Backlog::take_task(JobId job) {
  Ready ready = places_.at(job)->second.ready.at(job);
  --ready.tasks;
  update(job, ready);
}

const Shape* Backlog::shape_of(JobId job) const {
  const auto place = places_.find(job);
  return place == places_.end() ? nullptr : &place->second->second;
}

}  // namespace sheaf::sched
