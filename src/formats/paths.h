// paths.h: paths and URLs as text. Nothing here looks at the disk.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include "model/patterns.h"

namespace sheaf {

// A relative path starts from `base`.
[[nodiscard]] std::string path_from(std::string_view base, std::string_view path);
[[nodiscard]] std::string_view base_name(std::string_view path);

// For a path in a directive, which no shell has seen.
[[nodiscard]] std::string tilde_expanded(std::string_view path, std::string_view home);

// The last part of a URL's path, with its escapes undone. Empty if it has none.
[[nodiscard]] std::string file_name_in(std::string_view url);

// `path` as seen from `folder`, if it is beneath it. Both are absolute, and read as text.
[[nodiscard]] std::optional<std::string> beneath(const std::string& folder,
                                                 const std::string& path);

}  // namespace sheaf
