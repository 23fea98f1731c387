// preemption.h: carries out evictions, and lets suspended attempts go on when they can.
#pragma once

#include <map>
#include <vector>

#include "sched/eviction.h"
#include "sched/lots.h"
#include "sched/pass.h"

namespace sheaf::sched {

class Preemptor {
 public:
  Preemptor(Books& books, Lots& lots, Decisions& decisions, Instant now)
      : books_(books), lots_(lots), decisions_(decisions), now_(now) {}

  // For evictions that all take effect at once. The job may then start.
  void suspend(const std::vector<Eviction>& evictions, const Line& line);

  // Gives notice, requeues those whose grace is over, and keeps the room for the job. Says when
  // the last of them will be told to go.
  Instant clear(const std::vector<Eviction>& evictions, const Line& line);

  // Ends the pass. A notice that it has not repeated is withdrawn.
  void finish();

 private:
  void tell_lots_of(AttemptId attempt);
  void resume_or_requeue(AttemptId attempt);

  Books& books_;
  Lots& lots_;
  Decisions& decisions_;
  Instant now_;
  std::map<AttemptId, Instant> notices_;
};

}  // namespace sheaf::sched
