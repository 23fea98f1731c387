// urgency.h: the numbers behind `balanced`. docs/simulator.md has what they achieve.
//
// Short jobs go first, because that lowers the mean wait. Waiting, and being wide, raise a job,
// because wide jobs gain nothing from backfill. After about a day only age counts, which bounds the
// longest wait.
#pragma once

#include "sched/line.h"

namespace sheaf::sched {

// A job may backfill if it is predicted to end this soon after a reservation begins, at the latest.
inline constexpr Duration kLeeway = std::chrono::minutes{15};

// How far such jobs may push back the start that the line was promised, if every prediction is
// wrong: by a quarter of its wait, and by two hours at most.
[[nodiscard]] Instant latest_start(const Line& line, Instant promise);

// These two are of the line's next job.
[[nodiscard]] Duration predicted(const Line& line, const Habits& habits, Instant now);
[[nodiscard]] Precedence precedence_of(const Line& line, const Books& books, Instant now);

// `breadth` is the cube root of the job's CPUs.
[[nodiscard]] double urgency_of(double breadth, Duration waited, Duration predicted);

}  // namespace sheaf::sched
