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
  std::string_view route;    // "GET /v1/jobs". A last part of "*" stands for any verb.
  std::string_view summary;  // With "*", what follows the verb.
  Body gives;                // None for a route that upgrades its connection.
  Body takes;
  std::string_view parameters;  // Their keys, with spaces between.
};

struct ParameterManual {
  std::string_view key;  // Its name. Where that has several meanings, "/" and a word follow.
  std::string_view type;
  std::string_view meaning;
};

// Empty for a route that is not in the table.
[[nodiscard]] RouteManual manual_of(std::string_view method, std::string_view path);
// Has no meaning for one that is not in the table.
[[nodiscard]] ParameterManual parameter_called(std::string_view key);

}  // namespace sheaf::site
