// gpus.h: what nvidia-smi says about this machine's GPUs. Both calls block.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/node.h"

namespace sheaf::agent {

// None on a machine without the driver. CUDA_VISIBLE_DEVICES, if the agent has it, narrows them.
[[nodiscard]] std::vector<Gpu> discover_gpus();

// The ids of those on which some program is computing.
[[nodiscard]] std::set<std::string> gpus_in_use();

}  // namespace sheaf::agent
