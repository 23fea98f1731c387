// rulebook.h: every option of one dialect, each honoured, ignored with a warning, or refused.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/options.h"
#include "formats/wishes.h"

namespace sheaf {

using Handler = Result<void> (*)(Wishes& wishes, std::string_view value);

struct Honoured {
  Option option;  // In a dialect with single dashes, each word of `value` is a word to take.
  Handler apply = nullptr;
  std::string_view field;  // The key in Draft::origins, if it has one.
};

enum class Verdict : std::uint8_t { ignored, refused };

struct Unhonoured {
  Verdict verdict = Verdict::refused;
  // Separated by spaces: "flag", "takes-a-value=", "may-take-one?", "C,has-a-letter=".
  std::string_view options;
  std::string_view why;
};

inline constexpr std::string_view kNoMail = "`sheaf subscribe` sets up mail";
inline constexpr std::string_view kNoPriorities = "a job cannot set its own priority";
inline constexpr std::string_view kNoPlacement = "Sheaf places processes itself";
inline constexpr std::string_view kNoFeatures = "Sheaf does not choose nodes by it";
inline constexpr std::string_view kNoSuchLimit = "Sheaf does not set this limit";
inline constexpr std::string_view kOtherCluster = "it names a setting of another cluster";
inline constexpr std::string_view kNoEffect = "it has no effect in Sheaf";
inline constexpr std::string_view kNoDeadlines = "Sheaf has no deadlines; give a time limit";
inline constexpr std::string_view kNoTerminal = "a batch job has no terminal";
inline constexpr std::string_view kNoStaging = "use --stage-in and --stage-out";
inline constexpr std::string_view kNoCounterpart = "Sheaf has nothing that does the same";

void warn_ignored(Wishes& wishes, std::string_view what, std::string_view why);
[[nodiscard]] tl::unexpected<Error> unsupported(std::string_view what, std::string_view why);

// For a name whose letter case and underscores do not count, as in HTCondor and xRSL.
[[nodiscard]] std::string squeezed(std::string_view name);

class Rulebook {
 public:
  enum class Syntax : std::uint8_t {
    getopt_long,  // --name=value, -n value
    letters,      // -l value, -lvalue
    words,        // -name value
  };

  Rulebook(Syntax syntax, std::span<const Honoured> honoured,
           std::span<const Unhonoured> unhonoured);

  [[nodiscard]] std::span<const Option> options() const { return options_; }

  [[nodiscard]] bool honours(std::string_view name) const;

  // Passes over an option that is not in the book.
  [[nodiscard]] Result<void> apply(const GivenOption& given, Wishes& wishes) const;
  // A command line: options, and then a script or a command.
  [[nodiscard]] Result<ParsedWords> parse(std::span<const std::string> words) const;
  [[nodiscard]] Result<void> apply_directive(std::span<const std::string> words,
                                             Wishes& wishes) const;

 private:
  Syntax syntax_;
  std::span<const Honoured> honoured_;
  std::vector<Option> options_;             // The honoured ones come first.
  std::vector<const Unhonoured*> excuses_;  // One for each of the others.
};

// As parse_words(), for a command whose options are words after one dash.
[[nodiscard]] Result<ParsedWords> parse_dashed_words(
    std::span<const Option> table, std::span<const std::string> words, Operands operands,
    Rulebook::Syntax syntax = Rulebook::Syntax::words);

}  // namespace sheaf
