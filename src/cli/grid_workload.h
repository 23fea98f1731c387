// grid_workload.h: reads the sites that `sheaf simulate --site` names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/grid.h"

namespace sheaf::cli {

// Each is "NAME=TRACE[:SPEED]". The traces are shifted to begin together, and cut after `days`.
[[nodiscard]] Result<std::vector<sim::GridSite>> read_grid(const std::vector<std::string>& sites,
                                                           std::optional<int> days);

}  // namespace sheaf::cli
