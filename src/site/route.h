// route.h: a path of the API, and who may call it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "site/call.h"

namespace sheaf::site {

struct Route {
  std::string_view method;
  // "{id}" stands for a job or a task, and "{name}" for any word. A path has at most one of them.
  std::string path;
  std::vector<Role> roles;  // An administrator is a user too.
  std::function<Result<void>(const Call&)> handle;
};

}  // namespace sheaf::site
