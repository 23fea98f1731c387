// speed.h: a score for one core of this machine. Twice the score is twice as fast.
//
// It is measured in CPU time, so a busy machine scores much as an idle one does.
#pragma once

#include <string>

#include "model/node.h"

namespace sheaf::agent {

// The owner's, if the node has a whole number for an attribute `Speed`. Otherwise it takes 20 ms to
// measure, and is remembered in `file` until the node has another processor.
[[nodiscard]] int speed_of(const NodeSpec& node, const std::string& file);

}  // namespace sheaf::agent
