// text_file.h: finds the files that a user named, and reads one as if it had been saved on Unix.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

struct TextFile {
  std::string name;  // Fit for a message.
  std::string text;  // No byte-order mark, and lines end in \n. Other bytes are as they were.

  [[nodiscard]] std::string place(std::size_t line) const;  // "job.sh:3"
};

// "-" is standard input, and a relative path starts from `directory`. `kind` names what the file
// should be, such as "script". A missing file is ErrorCode::invalid, like any other bad one.
[[nodiscard]] Result<TextFile> read_text_file(const std::string& path, std::string_view directory,
                                              std::string_view kind, std::int64_t limit);

// "did you mean 'data/a.csv'?", or nothing. `full` is the absolute path of what was typed.
[[nodiscard]] std::string hint_for_missing(const std::string& typed, const std::string& full);

// Or as much of it as tells what kind of program the file is. Empty if it cannot be read.
[[nodiscard]] std::string first_line_of(const std::string& path);

// What a shell in `directory` would make of the pattern, sorted by bytes. A folder ends with a
// slash.
[[nodiscard]] Result<std::vector<std::string>> matching_paths(const std::string& pattern,
                                                              const std::string& directory);

}  // namespace sheaf
