// script.h: reads a job's script: its text, its directives and what runs it.
#pragma once

#include <string>

#include "formats/wishes.h"

namespace sheaf {

// Returns the cleaned text. Sets the dialect, its defaults, and all that the directives ask for.
[[nodiscard]] Result<std::string> read_script(const std::string& path, Wishes& wishes);

}  // namespace sheaf
