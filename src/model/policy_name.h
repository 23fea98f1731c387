// policy_name.h: what may be the name of something that a policy speaks of, such as a pool.
#pragma once

#include <string_view>

#include "base/result.h"

namespace sheaf {

// `what` ends the message, as in "cannot be the name of a pool".
[[nodiscard]] Result<void> check_policy_name(std::string_view name, std::string_view what);

}  // namespace sheaf
