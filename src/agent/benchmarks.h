// benchmarks.h: quick scores for one core of this machine, by which jobs' time limits are scaled.
//
// They are measured in CPU time, so a busy machine scores much as an idle one does. Stored jobs
// refer to them, so what they measure must never change.
#pragma once

#include <string>
#include <vector>

#include "model/node.h"

namespace sheaf::agent {

// Fills in `speed`, and the benchmarks `integer`, `float` and `stream`, unless its owner has
// published them. They take a tenth of a second, and are remembered in `file` until the node has
// another processor.
void add_scores(NodeSpec& node, const std::string& file);

}  // namespace sheaf::agent
