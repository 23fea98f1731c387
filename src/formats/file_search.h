// file_search.h: finds the files that a pattern names, or the one that a user may have meant.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace sheaf {

// What a shell in `directory` would make of the pattern, sorted by bytes. A folder ends with a
// slash.
[[nodiscard]] Result<std::vector<std::string>> matching_paths(const std::string& pattern,
                                                              const std::string& directory);

// "did you mean 'data/a.csv'?", or nothing. `full` is the absolute path of what was typed.
[[nodiscard]] std::string hint_for_missing(const std::string& typed, const std::string& full);

}  // namespace sheaf
