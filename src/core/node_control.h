// node_control.h: drain, resume, move and remove.
//
// Asking for the state that a node is already in succeeds, so a retry is safe.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

[[nodiscard]] Result<Reply> control_node(Turn& turn, const ControlNode& input);

}  // namespace sheaf::core
