// script.h: reads a job's script: its text, its directives and what runs it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/wishes.h"

namespace sheaf {

// Sets the cleaned text, the dialect, its defaults, and all that the directives ask for. An
// HTCondor submit file or an xRSL description is known by its content, and gives a command instead.
[[nodiscard]] Result<void> read_script(const std::string& path, Wishes& wishes);

// From the script's #! line and the shell that an option names. read_script() has done it once.
void choose_interpreter(Wishes& wishes);

// What the #! line names. Unlike the kernel, takes several arguments and drops a comment.
[[nodiscard]] std::vector<std::string> named_interpreter(std::string_view script);

}  // namespace sheaf
