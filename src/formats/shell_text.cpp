#include "formats/shell_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "formats/paths.h"
#include "formats/placeholders.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

constexpr int kMostPlaceholders = 1000;

bool is_other_shell(std::string_view program) {
  return is_one_of(base_name(program), "csh tcsh fish");
}

bool is_shell(std::string_view program) {
  return is_bourne_shell(program) || is_other_shell(program);
}

// If a shell and its -c option stand at `start`, the index of the text. `at` is how far earlier
// calls have read: a shell among the options that they passed over has no text of its own.
template <class Words>
std::optional<std::size_t> shell_text_index(const Words& words, std::size_t start,
                                            std::size_t& at) {
  if (start < at || !is_shell(words[start])) return std::nullopt;
  bool has_c = false;
  for (at = start + 1; at < words.size(); ++at) {
    const std::string_view word = words[at];
    if (word.find_first_of("-+") != 0) return has_c ? std::optional(at) : std::nullopt;
    const bool letters = !word.starts_with("--");
    has_c = has_c || (letters && word.find('c') != std::string_view::npos);
    const bool takes_value = letters ? word.ends_with('o') || word.ends_with('O')
                                     : is_one_of(word, "--rcfile --init-file");
    if (takes_value) ++at;
  }
  return std::nullopt;
}

// Whether a pipeline hands its words to a shell, or to arithmetic, to be parsed a second time.
bool parses_again(std::string_view pipeline) {
  const auto words = words_in(pipeline, " \t\n\"'`()|");
  for (std::size_t at = 0, read = 0; at < words.size(); ++at) {
    if (is_one_of(words[at], "eval ssh su let trap watch")) return true;
    if (shell_text_index(words, at, read)) return true;
    // With no script to run, a shell runs its input.
    if (is_shell(words[at]) &&
        (at + 1 == words.size() || words[at + 1] == "-s" || words[at + 1].starts_with('<'))) {
      return true;
    }
  }
  return false;
}

tl::unexpected<Error> unsafe(std::string_view name, std::string_view value) {
  return fail(
      ErrorCode::usage,
      fmt::format("{{{}}} stands where a shell would read its value {} as code", name, value),
      fmt::format("put that part in a script, where \"${}\" is the value", name));
}

Result<void> require_plain(std::string_view text, const FindHazard& hazard) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto name = placeholder_at(text, at);
    if (!name) continue;
    const std::string value = hazard(*name).value_or("");
    if (!value.empty()) return unsafe(*name, value);
  }
  return {};
}

enum class Quoting : std::uint8_t { none, twofold, single, unsure };

struct Region {
  std::string_view opener;
  std::string_view closer;
  Quoting quoting;
  bool within_quotes;  // It also opens inside double quotes.
};

// Longer openers come first.
constexpr std::array kRegions{
    Region{"$((", "))", Quoting::unsure, true}, Region{"$(", ")", Quoting::none, true},
    Region{"${", "}", Quoting::unsure, true},   Region{"$[", "]", Quoting::unsure, true},
    Region{"`", "`", Quoting::none, true},      Region{"$'", "'", Quoting::unsure, false},
    Region{"((", "))", Quoting::unsure, false}, Region{"(", ")", Quoting::none, false},
    Region{"[[", "]]", Quoting::none, false},   Region{"\"", "\"", Quoting::twofold, false},
    Region{"'", "'", Quoting::single, false}};

// Follows the shell's quoting through the text, one token at a time.
class Rewriter {
 public:
  Rewriter(std::string_view text, const FindHazard& hazard) : text_(text), hazard_(hazard) {}

  Result<std::string> run() {
    for (int placeholders = 0; at_ < text_.size();) {
      const auto name = placeholder_at(text_, at_);
      if (name && hazard_(*name)) {
        if (++placeholders > kMostPlaceholders) {
          return invalid(fmt::format("the shell text has more than the limit of {} placeholders",
                                     kMostPlaceholders),
                         "put it in a script");
        }
        replace(*name);
      } else {
        SHEAF_TRY(step());
      }
    }
    SHEAF_TRY(end_pipeline());
    // Whatever is left will be filled in as text.
    SHEAF_TRY(require_plain(result_, hazard_));
    return std::move(result_);
  }

 private:
  [[nodiscard]] Quoting quoting() const {
    return open_.empty() ? Quoting::none : open_.back()->quoting;
  }

  [[nodiscard]] bool is_unsure() const {
    if (std::ranges::count(open_, Quoting::unsure, &Region::quoting) > 0) return true;
    // The operands of [[ a -lt b ]] are arithmetic.
    if (std::ranges::count(open_, "[[", &Region::opener) == 0) return false;
    const std::size_t start = text_.rfind("[[", at_);
    return std::ranges::any_of(
        words_in(text_.substr(start, text_.find("]]", at_) - start)),
        [](std::string_view word) { return is_one_of(word, "-eq -ne -lt -le -gt -ge -v"); });
  }

  void copy(std::size_t count) {
    const std::string_view piece = text_.substr(at_, count);
    result_ += piece;
    at_ += piece.size();
  }

  void replace(std::string_view name) {
    const std::size_t length = name.size() + 2;
    if (is_unsure()) {
      copy(length);
      return;
    }
    // With the ?, a command that clears the environment fails instead of getting empty text.
    std::string reference = fmt::format("${{{}{}?}}", kValuePrefix, name);
    if (quoting() != Quoting::twofold) reference = fmt::format("\"{}\"", reference);
    if (quoting() == Quoting::single) reference = fmt::format("'{}'", reference);
    result_ += reference;
    at_ += length;
  }

  Result<void> end_pipeline() {
    const std::string_view pipeline = text_.substr(pipeline_start_, at_ - pipeline_start_);
    pipeline_start_ = std::min(at_ + 1, text_.size());
    return parses_again(pipeline) ? require_plain(pipeline, hazard_) : Result<void>();
  }

  Result<void> step() {
    const std::string_view rest = text_.substr(at_);
    if (!open_.empty() && rest.starts_with(open_.back()->closer)) {
      copy(open_.back()->closer.size());
      open_.pop_back();
      return {};
    }
    if (quoting() == Quoting::single) {
      copy(1);
      return {};
    }
    if (rest.starts_with('\\')) {
      // Two quotes keep an escaped brace from being filled in later.
      const auto name = rest.size() > 1 ? placeholder_at(text_, at_ + 1) : std::nullopt;
      copy(2);
      if (name && hazard_(*name)) result_ += "\"\"";
      return {};
    }
    for (const Region& region : kRegions) {
      if (!rest.starts_with(region.opener)) continue;
      if (quoting() == Quoting::twofold && !region.within_quotes) continue;
      copy(region.opener.size());
      open_.push_back(&region);
      return {};
    }
    if (quoting() == Quoting::none) return step_unquoted(rest);
    copy(1);
    return {};
  }

  Result<void> step_unquoted(std::string_view rest) {
    const char before = at_ == 0 ? ' ' : text_[at_ - 1];
    if (rest.starts_with('#') &&
        std::string_view(" \t\n;").find(before) != std::string_view::npos) {
      // A comment is dropped: a value with a line break would get out of it.
      at_ += cut(rest, '\n').first.size();
      return {};
    }
    if (rest.starts_with("<<")) {
      here_document_ = here_document_ || !rest.starts_with("<<<");
      copy(rest.starts_with("<<<") ? 3 : 2);
      return {};
    }
    const bool ends =
        rest[0] == ';' || rest[0] == '\n' || rest.starts_with("&&") || rest.starts_with("||");
    if (ends && open_.empty()) SHEAF_TRY(end_pipeline());
    copy(here_document_ && rest[0] == '\n' ? rest.size() : 1);
    return {};
  }

  std::string_view text_;
  const FindHazard& hazard_;
  std::size_t at_ = 0;
  std::size_t pipeline_start_ = 0;
  bool here_document_ = false;
  std::vector<const Region*> open_;
  std::string result_;
};

}  // namespace

bool is_bourne_shell(std::string_view program) {
  return is_one_of(base_name(program), "sh bash dash ash ksh mksh zsh");
}

std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

bool is_plain_word(std::string_view value) {
  return !value.empty() && std::ranges::all_of(value, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_.+-/:@%,").find(static_cast<char>(c)) != std::string_view::npos;
  });
}

Result<void> guard_shell_text(std::vector<std::string>& command, const FindHazard& hazard) {
  // ssh joins its arguments into text for a shell at the other end, which lacks our variables.
  if (!command.empty() && base_name(command.front()) == "ssh") {
    return require_plain(join(command, " "), hazard);
  }
  for (std::size_t at = 0, read = 0; at < command.size(); ++at) {
    const auto index = shell_text_index(command, at, read);
    if (!index) continue;
    std::string& text = command[*index];
    if (std::ssize(text) > kMaxWordBytes) {
      return invalid("the shell text is larger than the limit of " + bytes_in_words(kMaxWordBytes));
    }
    if (is_other_shell(command[at])) {
      SHEAF_TRY(require_plain(text, hazard));
    } else {
      std::string guarded = SHEAF_TRY(Rewriter(text, hazard).run());
      text = std::move(guarded);
    }
    at = *index;
  }
  return {};
}

}  // namespace sheaf
