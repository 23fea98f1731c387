#include "sched/urgency.h"

#include <algorithm>
#include <cmath>

#include "model/limits.h"

namespace sheaf::sched {
namespace {

using namespace std::chrono_literals;

constexpr Duration kHeadStart = 4min;  // So that a job that has just come is not last for that.
constexpr Duration kOverhead = 15s;    // Below this, one job is as short as another.
constexpr Duration kMostDelay = 2h;
constexpr Duration kAge = 22h;  // Past its own predicted time.

}  // namespace

Duration predicted(const Line& line, const Habits& habits, Instant now) {
  Shape& shape = *line.shape;
  const Run kind = kind_of(line.request(), line.job->second.name);
  const std::pair key(habits.lessons(), kind.name);
  if (std::exchange(shape.predicted_for, key) != key) shape.prediction = habits.predict(kind);
  const Duration so_far = now - habits.running_since(kind).value_or(now);
  return std::min<Duration>(std::max(shape.prediction.time, so_far),
                            line.request().time.value_or(kMaxTime));
}

double urgency_of(double breadth, Duration waited, Duration predicted) {
  return breadth * static_cast<double>((waited + kHeadStart).count()) /
         static_cast<double>((predicted + kOverhead).count());
}

Instant latest_start(const Line& line, Instant promise) {
  return promise + std::min((promise - line.job->second.since) / 4, kMostDelay);
}

Precedence precedence_of(const Line& line, const Books& books, Instant now) {
  Shape& shape = *line.shape;
  const Duration waited = std::max(now - line.job->second.since, Duration{});
  if (!shape.rules || books.rules().priority_varies()) {
    shape.rules = books.rules().priority(*line.profile, waited, now);
  }
  const Queue* queue = line.party->queue;
  Precedence precedence{.preempts = line.party->preempts(),
                        .takes_leftovers = line.party->takes_leftovers(),
                        .priority = (queue != nullptr ? queue->priority : 0) + *shape.rules};

  const Person& person = books.person_of(line.party_id);
  const Policy& policy = books.policy();
  if (person.oldest == line.job->first && person.overtaken &&
      *person.overtaken + policy.patience <= now) {
    precedence.overdue_since = *person.overtaken;
  }
  if (policy.discipline != Discipline::balanced) return precedence;

  if (shape.breadth == 0) shape.breadth = std::cbrt(line.request().cpus());
  precedence.predicted = predicted(line, person.habits, now);
  precedence.aged = waited >= kAge + precedence.predicted;
  precedence.urgency = urgency_of(shape.breadth, waited, precedence.predicted);
  return precedence;
}

}  // namespace sheaf::sched
