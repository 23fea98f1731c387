// options.h: reads words as getopt_long does, from a table that also gives the help text.
//
// Command lines and #SBATCH lines share this, so an option is spelled the same way in both.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf {

struct Option {
  std::string_view name;   // "job-name"
  char letter = 0;         // 'J', or 0 for none.
  std::string_view value;  // "NAME"; empty for a flag; "[=WHO]" for a value that may be left out.
  std::string_view help;   // Empty leaves it out of the help text.
};

struct GivenOption {
  std::string_view name;  // Option::name, however it was spelled.
  std::string value;
};

struct ParsedWords {
  std::vector<GivenOption> options;  // In the order given.
  std::vector<std::string> operands;
  bool after_dashes = false;  // "--" stood before the first operand.

  [[nodiscard]] bool has(std::string_view name) const { return last(name).has_value(); }
  [[nodiscard]] std::optional<std::string> last(std::string_view name) const;
};

enum class Operands : std::uint8_t { anywhere, end_options };

// Errors have ErrorCode::usage, and name the word at fault. Not for use from several threads.
[[nodiscard]] Result<ParsedWords> parse_words(std::span<const Option> table,
                                              std::span<const std::string> words,
                                              Operands operands);

// One aligned line for each option.
[[nodiscard]] std::string options_help(std::span<const Option> table);

}  // namespace sheaf
