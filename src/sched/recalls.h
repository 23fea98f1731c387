// recalls.h: which attempts would do clearly better to leave the engines in which they wait.
#pragma once

#include <string>
#include <vector>

#include "sched/board.h"

namespace sheaf::sched {

// A start after this is later than `start` by enough to give up a place in a queue.
[[nodiscard]] Instant clearly_after(Instant start, Instant now);

struct Recall {
  AttemptId attempt{};
  std::string why;
};

// Follows a pass, so the room that agents have left is of no use to the jobs that wait here. Each
// recall doubles the time that the job's next attempt must stay, so that none can bounce.
[[nodiscard]] std::vector<Recall> review_lodgers(Board& board, Instant now);

}  // namespace sheaf::sched
