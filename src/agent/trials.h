// trials.h: finds out, by trying, how this machine can confine jobs. Blocks.
#pragma once

#include <string>

#include "agent/access.h"
#include "formats/home.h"

namespace sheaf::agent {

// Tries each kind of isolation, strongest first, and then CRIU, and logs why any fails.
[[nodiscard]] Confinement find_confinement(const NodeSettings& settings, bool joined,
                                           const Home& home, const std::string& scratch);

}  // namespace sheaf::agent
