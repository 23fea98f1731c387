// rulebook.h: every option of one dialect, each honoured, ignored with a warning, or refused.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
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

// Handlers for the many options that set one member of Wishes, Terms, Request or Program.

template <class Owner, class T>
T& member_of(Wishes& wishes, T Owner::* member) {
  if constexpr (std::is_same_v<Owner, Terms>) {
    return wishes.terms.*member;
  } else if constexpr (std::is_same_v<Owner, Request>) {
    return wishes.terms.request.*member;
  } else if constexpr (std::is_same_v<Owner, Program>) {
    return wishes.program.*member;
  } else {
    return wishes.*member;
  }
}

template <auto Member>
Result<void> set_text(Wishes& wishes, std::string_view value) {
  member_of(wishes, Member) = std::string(value);
  return {};
}

template <auto Member, auto Value>
Result<void> set_to(Wishes& wishes, std::string_view /*value*/) {
  member_of(wishes, Member) = Value;
  return {};
}

template <auto Member, auto Parse>
Result<void> set_parsed(Wishes& wishes, std::string_view value) {
  auto parsed = SHEAF_TRY(Parse(value));
  member_of(wishes, Member) = std::move(parsed);
  return {};
}

template <auto Member>
Result<void> set_path(Wishes& wishes, std::string_view value) {
  if (value.empty()) return invalid("the path is empty");
  wishes.claim(Member == &Wishes::input ? "input" : Member == &Wishes::error ? "error" : "output");
  wishes.*Member = {std::string(value), wishes.program.dialect};
  return {};
}

template <auto Parse>
Result<void> set_begin(Wishes& wishes, std::string_view value) {
  const Instant begin = SHEAF_TRY(Parse(value, wishes.submitter.now));
  wishes.terms.begin = begin;
  return {};
}

// For an option that asks for what Sheaf does anyway.
[[nodiscard]] Result<void> already_so(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_directory(Wishes& wishes, std::string_view value);
// qsub's -m, sbatch's --mail-type, and the address that either sends to.
[[nodiscard]] Result<void> set_mail(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_mail_types(Wishes& wishes, std::string_view value);
[[nodiscard]] Result<void> set_mail_address(Wishes& wishes, std::string_view value);

[[nodiscard]] Mailing& mailing_of(Wishes& wishes);

template <bool Mailing::* When>
Result<void> mail_on(Wishes& wishes, std::string_view /*value*/) {
  mailing_of(wishes).*When = true;
  return {};
}

// "1-100:2%10"
[[nodiscard]] Result<void> set_array(Wishes& wishes, std::string_view value);
// "A=1,B,C='x,y'": a bare name takes the submitter's value.
[[nodiscard]] Result<void> set_variables(Wishes& wishes, std::string_view value);

}  // namespace sheaf
