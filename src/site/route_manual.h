// route_manual.h: what each route is for, and what it takes and gives.
#pragma once

#include <string_view>

#include "site/schemas.h"

namespace sheaf::site {

struct Body {
  std::string_view type;  // Empty for none.
  json::object (*schema)(json::object& known) = nullptr;
};
template <class T>
inline constexpr Body kJson{"application/json", schema_of<T>};

struct RouteManual {
  std::string_view route;  // "GET /v1/jobs". A last part of "*" stands for any.
  std::string_view summary;
  Body gives;  // None for a route that upgrades its connection.
  Body takes;
  std::string_view parameters;
};

// Empty for a route that is not in the table.
[[nodiscard]] RouteManual manual_of(std::string_view method, std::string_view path);

}  // namespace sheaf::site
