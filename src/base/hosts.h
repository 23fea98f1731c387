// hosts.h: the names of machines, and lists of them as Slurm writes those.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

// "c[01-03,7],login"
[[nodiscard]] Result<std::vector<std::string>> parse_hosts(std::string_view text);

// Such a name needs no quoting in a path, a list or an expression. "slot1@c01" is one.
[[nodiscard]] bool is_host_name(std::string_view text);

}  // namespace sheaf
