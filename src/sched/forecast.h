// forecast.h: when waiting jobs will start, if no others come and all take as long as predicted.
//
// It runs the scheduler itself on a copy of the board, so limits, fair share and opening hours
// count just as they will. Its effort is bounded, and jobs that it does not reach have no expected
// start.
#pragma once

#include <map>

#include "sched/board.h"

namespace sheaf::sched {

// Of each job's next task.
using Forecast = std::map<JobId, Instant>;

// Empty if there is nothing to go by. With no history, a job is expected to use its whole limit.
[[nodiscard]] std::optional<Instant> expected_end(const Books& books, const Tenant& tenant,
                                                  Instant now);

// The same, or else a guess.
[[nodiscard]] Instant likely_end(const Books& books, const Tenant& tenant, Instant now);

// As much of the board as a forecast can reach. It shares nothing that changes, so another thread
// may have it.
[[nodiscard]] Board copy_for_forecast(const Board& board);

[[nodiscard]] Forecast forecast(Board board, AttemptId last_attempt, Instant now);

}  // namespace sheaf::sched
