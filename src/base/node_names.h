// node_names.h: the names of machines, and lists of them as Slurm writes those.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

// "c[01-03,7],login"
[[nodiscard]] Result<std::vector<std::string>> parse_node_list(std::string_view text);

// Such a name needs no quoting in a path, a list or an expression. "slot1@c01" is one.
[[nodiscard]] bool is_node_name(std::string_view text);

// "10.0.0.7" or "fd00::7".
[[nodiscard]] bool is_numeric_address(const std::string& text);

}  // namespace sheaf
