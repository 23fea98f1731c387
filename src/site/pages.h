// pages.h: the portal's files, which are built from web/ and lie inside the program.
#pragma once

#include <optional>
#include <string_view>

#include "net/http.h"

namespace sheaf::site {

[[nodiscard]] std::optional<net::Response> page_at(std::string_view path);

}  // namespace sheaf::site
