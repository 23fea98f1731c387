#include "formats/directives.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>

#include "base/text.h"
#include "formats/values.h"

namespace sheaf {
namespace {

constexpr std::string_view kNoBreakSpace = "\u00A0";
constexpr std::size_t kMostLinesNamed = 8;

// In the order of Dialect, after none.
constexpr std::array<std::string_view, 4> kPrefixes{"#SBATCH", "#PBS", "#BSUB", "#$"};

std::string_view prefix_of(Dialect dialect) { return kPrefixes.at(raw(dialect) - 1U); }

// Word processors put these in place of hyphens.
std::optional<std::string_view> false_hyphen(std::string_view text) {
  if (text.starts_with("\u2013")) return "an en dash";
  if (text.starts_with("\u2014")) return "an em dash";
  if (text.starts_with("\u2212")) return "a minus sign";
  return std::nullopt;
}

bool starts_with_option(std::string_view text) {
  text = trim(text);
  if (text.starts_with(kNoBreakSpace)) text = trim(text.substr(kNoBreakSpace.size()));
  // A rule of dashes is decoration.
  return false_hyphen(text) || (text.starts_with('-') && !text.starts_with("---"));
}

// `line` has no indentation. #$HOME and #PBS_O_WORKDIR are comments.
Dialect dialect_of(std::string_view line) {
  for (const Dialect dialect : {Dialect::slurm, Dialect::pbs, Dialect::lsf, Dialect::gridengine}) {
    if (!line.starts_with(prefix_of(dialect))) continue;
    const std::string_view rest = line.substr(prefix_of(dialect).size());
    const bool spaced = rest.find_first_of(" \t") == 0 && dialect != Dialect::gridengine;
    if (spaced || starts_with_option(rest)) return dialect;
  }
  return Dialect::none;
}

struct NearMiss {
  std::string message;
  bool perhaps_meant = false;  // "# SBATCH" is also how people switch a directive off.
};

std::optional<NearMiss> near_miss(std::string_view comment) {
  if (comment.starts_with("#$ ")) return NearMiss{"this line has no option, so it is a comment"};
  const std::string_view body = trim(comment.substr(1));
  const std::string_view word = body.substr(0, body.find_first_of(" \t"));
  if (word.empty() || word.find_first_of("#!") == 0) return std::nullopt;
  if (!starts_with_option(body.substr(word.size()))) return std::nullopt;
  const std::string written = fmt::format("#{}", word);
  const auto meant = nearest(written, kPrefixes);
  const bool spaced = !comment.starts_with(written);
  const bool same = meant == upper(written);
  if (!meant || !(same || (word == upper(word) && word.size() > 2))) return std::nullopt;
  return NearMiss{fmt::format("{} makes this line a comment; did you mean {}?",
                              in_quotes(spaced ? fmt::format("# {}", word) : written), *meant),
                  spaced};
}

// The word that ends the here-document which this command opens.
std::optional<std::string_view> here_document_end(std::string_view command) {
  const std::size_t at = command.find("<<");
  if (at == std::string_view::npos || command.substr(at).starts_with("<<<")) return std::nullopt;
  const auto words = words_in(command.substr(at + 2), " \t-'\"\\;|&<>()");
  return words.empty() ? std::nullopt : std::optional(words.front());
}

enum class Standing : std::uint8_t { applies, indented, late };

struct Candidate {
  Dialect dialect;
  Standing standing;
  Directive directive;
};

struct Scan {
  std::vector<Candidate> candidates;
  std::vector<std::pair<std::size_t, NearMiss>> near_misses;
  std::size_t first_command = 0;
};

// Moves `at` past the lines that a PBS directive's trailing backslashes add to it.
std::string directive_text(std::span<const std::string_view> lines, std::size_t& at,
                           Dialect dialect) {
  const std::string_view prefix = prefix_of(dialect);
  std::string text(trim(lines[at]).substr(prefix.size()));
  while (dialect == Dialect::pbs && text.ends_with('\\') && at + 1 < lines.size()) {
    text.pop_back();
    const std::string_view next = trim(lines[++at]);
    text += next.starts_with(prefix) ? trim(next.substr(prefix.size())) : next;
  }
  return text;
}

Scan scan(std::span<const std::string_view> lines) {
  Scan found;
  // A shift such as 1<<n opens nothing. Giving up after one keeps the scan linear.
  bool here_documents = true;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = trim(lines[at]);
    const std::size_t number = at + 1;
    if (line.empty() || line == kNoBreakSpace) continue;
    if (!line.starts_with('#')) {
      if (found.first_command == 0) found.first_command = number;
      if (const auto word = here_documents ? here_document_end(line) : std::nullopt) {
        const auto end = std::ranges::find(lines.subspan(number), *word, trim);
        here_documents = end != lines.end();
        if (here_documents) at = static_cast<std::size_t>(end - lines.begin());
      }
    } else if (const Dialect dialect = dialect_of(line); dialect != Dialect::none) {
      Standing standing = Standing::applies;
      if (dialect != Dialect::pbs && !lines[at].starts_with('#')) standing = Standing::indented;
      if (dialect != Dialect::gridengine && found.first_command != 0) standing = Standing::late;
      found.candidates.push_back({dialect, standing, {number, directive_text(lines, at, dialect)}});
    } else if (auto miss = found.first_command == 0 ? near_miss(line) : std::nullopt) {
      found.near_misses.emplace_back(number, *std::move(miss));
    }
  }
  return found;
}

Dialect choose_dialect(const std::vector<Candidate>& candidates) {
  const auto best = std::ranges::min_element(candidates, {}, [](const Candidate& candidate) {
    return std::pair(candidate.standing != Standing::applies, candidate.dialect != Dialect::slurm);
  });
  // An indented "#$ -x" alone is too little to move a job to the home directory.
  if (best == candidates.end() ||
      (best->dialect == Dialect::gridengine && best->standing != Standing::applies)) {
    return Dialect::none;
  }
  return best->dialect;
}

std::string lines_in_words(std::span<const std::string> numbers) {
  if (numbers.size() == 1) return fmt::format("line {} does", numbers.front());
  const std::size_t named = std::min(numbers.size() - 1, kMostLinesNamed);
  const std::size_t others = numbers.size() - named;
  return fmt::format("lines {} and {} do", join(numbers.first(named), ", "),
                     others == 1 ? numbers.back() : fmt::format("{} more", others));
}

std::string why_not(const Candidate& candidate, Dialect chosen, const Scan& found) {
  if (candidate.standing == Standing::indented) return "a directive must begin its line";
  if (candidate.dialect != chosen && chosen != Dialect::none) {
    return fmt::format("the script is read by its {} lines", prefix_of(chosen));
  }
  return fmt::format("directives end at the first command, on line {}", found.first_command);
}

Result<void> check_word_start(std::string_view rest) {
  if (const auto dash = false_hyphen(rest.substr(rest.starts_with('-') ? 1 : 0))) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t"));
    return invalid(fmt::format("{} has {} where a hyphen should be", in_quotes(word), *dash),
                   "it was probably pasted from a document; type it again");
  }
  return {};
}

}  // namespace

Directives find_directives(const TextFile& script, Dialect given) {
  Scan found = scan(split(script.text, '\n'));
  Directives directives{.dialect =
                            given == Dialect::none ? choose_dialect(found.candidates) : given};
  std::map<std::pair<Dialect, std::string>, std::vector<std::string>> unused;
  for (Candidate& candidate : found.candidates) {
    if (candidate.dialect == directives.dialect && candidate.standing == Standing::applies) {
      directives.lines.push_back(std::move(candidate.directive));
    } else {
      unused[{candidate.dialect, why_not(candidate, directives.dialect, found)}].push_back(
          std::to_string(candidate.directive.line));
    }
  }
  for (const auto& [cause, numbers] : unused) {
    directives.warnings.push_back(fmt::format("{}:{}: {} on {} not apply: {}", script.name,
                                              numbers.front(), prefix_of(cause.first),
                                              lines_in_words(numbers), cause.second));
  }
  for (const auto& [line, miss] : found.near_misses) {
    if (miss.perhaps_meant && !directives.lines.empty()) continue;
    directives.warnings.push_back(script.place(line) + ": " + miss.message);
  }
  return directives;
}

Result<std::vector<std::string>> directive_words(std::string_view text, Dialect dialect) {
  if (dialect == Dialect::gridengine) text = cut(text, '#').first;
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == 0) {
      if (c == '#' && (dialect == Dialect::slurm || !in_word)) break;
      const bool no_break_space = text.substr(at).starts_with(kNoBreakSpace);
      if (no_break_space) at += kNoBreakSpace.size() - 1;
      if (no_break_space || c == ' ' || c == '\t') {
        in_word = false;
        continue;
      }
    }
    if (!std::exchange(in_word, true)) {
      SHEAF_TRY(check_word_start(text.substr(at)));
      words.emplace_back();
    }
    if (c == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return invalid(fmt::format("the quote {} is never closed", quote));
  return words;
}

}  // namespace sheaf
