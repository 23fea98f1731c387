#include "model/patterns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace sheaf {
namespace {

constexpr std::size_t kWidestNumber = 10;
constexpr TaskIndex kNoIndex = 4'294'967'294;  // What Slurm gives %a outside an array.
constexpr std::string_view kCodes = "%{jJAabrntsxuN";

std::string code_value(const PatternPiece& piece, const PatternFacts& facts) {
  const auto padded = [&](std::uint64_t number) {
    return fmt::format("{:0{}}", number, piece.width);
  };
  switch (piece.code) {
    case 'j':
    case 'J':
      return padded(raw(facts.task_number));
    case 'A':
      return padded(raw(facts.job));
    case 'a':
      return padded(facts.task.value_or(kNoIndex));
    case 'b':
      return padded(facts.task.value_or(kNoIndex) % 10);
    case 'r':
      return padded(static_cast<std::uint64_t>(facts.attempt) - 1);
    case 's':
      return "batch";
    case 'x':
      return std::string(facts.name);
    case 'u':
      return std::string(facts.user);
    case 'N':
      return std::string(facts.node);
    default:
      return padded(0);
  }
}

}  // namespace

std::optional<std::string_view> placeholder_at(std::string_view text, std::size_t at) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return std::nullopt;
  const std::size_t end = text.find_first_of("{}", at + 1);
  if (end == std::string_view::npos || text[end] == '{') return std::nullopt;
  return text.substr(at + 1, end - at - 1);
}

std::vector<PatternPiece> pieces_of(std::string_view pattern,
                                    std::span<const std::string> columns) {
  std::vector<PatternPiece> pieces;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (const auto name = placeholder_at(pattern, at)) {
      if (const auto column = std::ranges::find(columns, *name); column != columns.end()) {
        pieces.push_back({.column = static_cast<std::size_t>(column - columns.begin())});
        at += name->size() + 1;
        continue;
      }
    }
    const std::size_t end =
        pattern[at] == '%' ? pattern.find_first_not_of("0123456789", at + 1) : pattern.size();
    if (end < pattern.size() && kCodes.find(pattern[end]) != std::string_view::npos) {
      const auto width = parse_integer<std::size_t>(pattern.substr(at + 1, end - at - 1));
      at = end;
      if (pattern[at] != '%' && pattern[at] != '{') {
        pieces.push_back({.code = pattern[at],
                          .width = std::clamp<std::size_t>(width.value_or(1), 1, kWidestNumber)});
        continue;
      }
    }
    if (pieces.empty() || pieces.back().text.empty()) pieces.emplace_back();
    pieces.back().text += pattern[at];
  }
  return pieces;
}

std::string fill_pattern(std::string_view pattern, const PatternFacts& facts) {
  std::string text;
  for (const PatternPiece& piece : pieces_of(pattern, facts.columns)) {
    if (piece.code != 0) text += code_value(piece, facts);
    if (piece.column && *piece.column < facts.row.size()) text += facts.row[*piece.column];
    text += piece.text;
  }
  return text;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (c == '%' || c == '{') pattern += '%';
    pattern += c;
  }
  return pattern;
}

bool differs_by_task(std::string_view pattern, std::span<const std::string> columns) {
  return std::ranges::any_of(pieces_of(pattern, columns), [](const PatternPiece& piece) {
    return piece.column || std::string_view("abjJ").find(piece.code) != std::string_view::npos;
  });
}

TaskIndex first_row_task(const Program& program) {
  return program.dialect == Dialect::htcondor ? 0 : 1;
}

std::string tidy_path(std::string_view path) {
  std::string tidy = path.starts_with('/') ? "/" : "";
  for (const std::string_view part : split(path, '/')) {
    if (part.empty() || part == ".") continue;
    tidy.append(tidy.empty() || tidy == "/" ? "" : "/").append(part);
  }
  return tidy.empty() ? "." : tidy;
}

bool stays_inside(std::string_view path) {
  return !path.starts_with('/') && std::ranges::count(split(path, '/'), "..") == 0;
}

bool is_plain_part(std::string_view text) {
  return text.find('/') == std::string_view::npos &&
         text.find_first_not_of('.') != std::string_view::npos;
}

bool is_url(std::string_view text) {
  const std::size_t end = text.find("://");
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-'; };
  return end != std::string_view::npos && end > 0 && std::ranges::all_of(text.substr(0, end), fits);
}

Result<void> check_url(std::string_view url) {
  const std::size_t end = url.find("://");
  const std::string scheme = lower(url.substr(0, end));
  if (!is_url(url) || (scheme != "http" && scheme != "https")) {
    return invalid(in_quotes(url) + " is not an http or https URL");
  }
  const std::string_view rest = url.substr(end + 3);
  if (rest.empty() || rest.find_first_of("/?#:") == 0) {
    return invalid(fmt::format("the URL {} has no host", in_quotes(url)));
  }
  return {};
}

bool has_wildcards(std::string_view path) {
  return path.find_first_of("*?[") != std::string_view::npos;
}

}  // namespace sheaf
