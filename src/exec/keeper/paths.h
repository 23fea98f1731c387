// paths.h: where a path really leads, and what it lies in.
#pragma once

#include <optional>
#include <string>

namespace sheaf::keeper {

// The rest of `path`, from its slash on, if it is `folder` or lies in it.
[[nodiscard]] std::optional<std::string> part_within(const std::string& folder,
                                                     const std::string& path);

// Without symbolic links. Empty if there is no such file.
[[nodiscard]] std::string real_path(const std::string& path);

// Of a symbolic link. Empty if it is none.
[[nodiscard]] std::string target_of(const std::string& link);

}  // namespace sheaf::keeper
