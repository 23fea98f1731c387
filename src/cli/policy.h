// policy.h: what is probably a slip in a policy, although it can be read.
#pragma once

#include <string>
#include <vector>

#include "model/policy.h"

namespace sheaf::cli {

[[nodiscard]] std::vector<std::string> doubts_about(const Policy& policy);

}  // namespace sheaf::cli
