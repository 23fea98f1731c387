// hooks.h: what the site and a keeper both know of a queue's prolog and epilog.
#pragma once

#include "base/time.h"

namespace sheaf {

// Of each. A job's time limit is its program's alone.
inline constexpr Seconds kHookLimit = std::chrono::minutes{10};

}  // namespace sheaf
