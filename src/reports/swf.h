// swf.h: attempts in the Standard Workload Format, with numbers in place of all names.
#pragma once

#include <string>
#include <vector>

#include "model/accounting.h"

namespace sheaf::reports {

// A line for each attempt, in the order in which they began to wait.
[[nodiscard]] std::string as_swf(std::vector<UseRecord> attempts, const std::string& site,
                                 std::int64_t cpus);

}  // namespace sheaf::reports
