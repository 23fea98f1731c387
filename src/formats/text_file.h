// text_file.h: reads a file that a user named, as if it had been saved on Unix.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct TextFile {
  std::string name;  // Fit for a message.
  std::string text;  // No byte-order mark, and lines end in \n. Other bytes are as they were.

  [[nodiscard]] std::string place(std::size_t line) const;  // "job.sh:3"
};

// "-" is standard input, and a relative path starts from `directory`. `kind` names what the file
// should be, such as "script". A missing file is ErrorCode::invalid, like any other bad one.
[[nodiscard]] Result<TextFile> read_text_file(const std::string& path, std::string_view directory,
                                              std::string_view kind, std::int64_t limit);

// Or as much of it as tells what kind of program the file is. Empty if it cannot be read.
[[nodiscard]] std::string first_line_of(const std::string& path);

}  // namespace sheaf
