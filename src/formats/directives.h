// directives.h: finds a script's directives, decides its dialect, and splits them into words.
//
// A script with directives in several dialects is read as Slurm's if it has any #SBATCH line that
// applies, and otherwise in the dialect that comes first. Here-documents hold no directives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/text_file.h"
#include "model/submission.h"

namespace sheaf {

struct Directive {
  std::size_t line = 0;
  std::string text;  // Without its prefix.
};

struct Directives {
  Dialect dialect = Dialect::none;
  std::vector<Directive> lines;
  std::vector<std::string> warnings;  // Of lines that look like directives but do not apply.
};

[[nodiscard]] Directives find_directives(const TextFile& script, Dialect given = Dialect::none);

// Removes quotes and comments as that dialect does.
[[nodiscard]] Result<std::vector<std::string>> directive_words(std::string_view text,
                                                               Dialect dialect);

}  // namespace sheaf
