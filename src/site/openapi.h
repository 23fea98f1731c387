// openapi.h: the API's description of itself, made from its real routes and types.
#pragma once

#include <span>
#include <string>

#include "site/route.h"

namespace sheaf::site {

// OpenAPI 3.1. A route that has no entry in the table of manuals comes without a summary.
[[nodiscard]] std::string openapi_of(std::span<const Route> routes);

}  // namespace sheaf::site
