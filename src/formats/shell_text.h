// shell_text.h: keeps a sweep's values from becoming syntax in text that a shell will parse.
//
// A placeholder becomes a reference to a variable, quoted to suit the place where it stands, so the
// value itself is never in the text. Where no reference is both safe and sure to expand (eval,
// arithmetic, a here-document), only a column of plain words is allowed.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

[[nodiscard]] bool is_bourne_shell(std::string_view program);

// One word that a shell takes as this very text.
[[nodiscard]] std::string shell_quoted(std::string_view text);

// Has nothing that a shell would split, expand or run.
[[nodiscard]] bool is_plain_word(std::string_view value);

// For a column's name: its first value that is no plain word, or empty text if there is none.
// For any other name: nothing.
using FindHazard = std::function<std::optional<std::string>(std::string_view name)>;

// Rewrites the text of each `sh -c` in the command, wherever it stands.
[[nodiscard]] Result<void> guard_shell_text(std::vector<std::string>& command,
                                            const FindHazard& hazard);

}  // namespace sheaf
