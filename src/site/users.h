// users.h: lists a site's users, and disables, enables and revokes them.
#pragma once

#include <vector>

#include "site/gate.h"
#include "site/route.h"

namespace sheaf::site {

[[nodiscard]] std::vector<Route> user_routes(Gate& gate);

}  // namespace sheaf::site
