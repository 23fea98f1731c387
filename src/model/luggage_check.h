// luggage_check.h: refuses a portable job that would reach outside its directory or its results'.
//
// Patterns are judged as they will be filled in, for every row of a sweep.
#pragma once

#include "model/submission.h"

namespace sheaf {

// The part of check(Submission) that comes last: it needs the sweep to be sound.
[[nodiscard]] Result<void> check_luggage(const Submission& submission);

}  // namespace sheaf
