// patterns.h: paths and URLs with sbatch's %codes and a sweep's {placeholders} in them. Pure.
//
// One pass reads both, so neither is ever looked for inside the other's value.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "model/submission.h"

namespace sheaf {

// What is between the braces that open at `at`. ${name} is the shell's, and no placeholder.
[[nodiscard]] std::optional<std::string_view> placeholder_at(std::string_view text, std::size_t at);

// A code, a column or else plain text.
struct PatternPiece {
  std::string text;
  char code = 0;
  std::size_t width = 1;
  std::optional<std::size_t> column;
};
[[nodiscard]] std::vector<PatternPiece> pieces_of(std::string_view pattern,
                                                  std::span<const std::string> columns);

struct PatternFacts {
  JobId job{};
  JobId task_number{};
  std::optional<TaskIndex> task;  // Empty outside an array.
  int attempt = 1;
  std::string_view name;
  std::string_view user;
  std::string_view node;
  std::span<const std::string> columns;
  std::span<const std::string> row;
};
[[nodiscard]] std::string fill_pattern(std::string_view pattern, const PatternFacts& facts);

// The pattern that gives this very text.
[[nodiscard]] std::string literal_pattern(std::string_view text);
[[nodiscard]] bool differs_by_task(std::string_view pattern, std::span<const std::string> columns);

// The task that has a sweep's first row. HTCondor counts from 0.
[[nodiscard]] TaskIndex first_row_task(const Program& program);

// Without empty and "." parts; "." if nothing else is left.
[[nodiscard]] std::string tidy_path(std::string_view path);
// Relative, and without "..".
[[nodiscard]] bool stays_inside(std::string_view path);
// Cannot make a path lead elsewhere, whatever stands beside it.
[[nodiscard]] bool is_plain_part(std::string_view text);

// Begins with any scheme, as in "ftp://".
[[nodiscard]] bool is_url(std::string_view text);
// Refuses a URL that is not http or https, or has no host.
[[nodiscard]] Result<void> check_url(std::string_view url);

[[nodiscard]] bool has_wildcards(std::string_view path);

}  // namespace sheaf
