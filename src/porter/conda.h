// conda.h: unpacks a packed conda environment into the cache, once for each user.
#pragma once

#include <string>

#include "porter/trip.h"

namespace sheaf::porter {

// Has the trip's later steps activate it. Gives the name under which it is claimed.
[[nodiscard]] Result<std::string> provide_environment(Trip& trip, const Entry& archive);

}  // namespace sheaf::porter
