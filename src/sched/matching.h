// matching.h: could this node ever run this request, and what would it take from the node?
#pragma once

#include <optional>

#include "base/result.h"
#include "model/node.h"
#include "model/request.h"

namespace sheaf::sched {

[[nodiscard]] bool suits(const Gpu& gpu, const Request& request);

[[nodiscard]] Resources demand(const Request& request, const NodeSpec& node);

[[nodiscard]] bool could_run(const Request& request, const NodeSpec& node);

// Why it could not, as in "asks for 8 CPUs, but node c01 has 4". Error::field says which part.
[[nodiscard]] std::optional<Error> objection(const Request& request, const NodeSpec& node);

}  // namespace sheaf::sched
