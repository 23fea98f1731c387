// luggage_check.h: refuses a portable job that would reach outside its directory or its results'.
//
// Patterns are judged as they will be filled in, for every row of a sweep.
#pragma once

#include "base/size.h"
#include "model/submission.h"

namespace sheaf {

// Of all patterns, filled in for all rows. It bounds the time that a submission can cost the site.
inline constexpr std::int64_t kMostFilledBytes = 64 * kMiB;

// Needs the sweep to be sound. Takes what it fills in from the budget.
[[nodiscard]] Result<void> check_luggage(const Submission& submission, std::int64_t& budget);

}  // namespace sheaf
