// departure.h: the route by which a joined node's owner clears it, for `sheaf down --cancel` there.
#pragma once

#include "site/driver.h"
#include "site/route.h"

namespace sheaf::site {

// Who acts when a node asks for something to be done to itself.
[[nodiscard]] Actor owner_of(const NodeRecord& node);

// Cancels the tasks on the calling node, which gets no more until its agent has started again.
[[nodiscard]] Route departure_route(Driver& driver);

}  // namespace sheaf::site
