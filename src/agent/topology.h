// topology.h: hwloc's description of this machine, by which MPIs and keepers pin ranks.
#pragma once

#include <string>

#include "base/result.h"

namespace sheaf::agent {

// `sheafd topology`. It is a process of its own, which loads the library and its plug-ins, so that
// an idle agent does not carry them.
[[nodiscard]] Result<void> print_topology();

// Gives the path, or nothing if the machine has no hwloc.
[[nodiscard]] std::string save_topology(const std::string& path);

}  // namespace sheaf::agent
