// lent_workload.h: the options of `sheaf simulate` for machines that are lent.
#pragma once

#include <vector>

#include "formats/options.h"
#include "sim/machine.h"

namespace sheaf::cli {

[[nodiscard]] std::vector<Option> with_lending_options(std::vector<Option> others);

[[nodiscard]] Result<void> add_owners(const ParsedWords& words, sim::Machine& machine);

}  // namespace sheaf::cli
