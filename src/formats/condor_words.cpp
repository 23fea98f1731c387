#include "formats/condor_words.h"

#include <fmt/core.h>

#include "base/text.h"
#include "formats/job_environment.h"
#include "formats/values.h"

namespace sheaf::condor {
namespace {

constexpr std::string_view kSpace = " \t\n";

Result<std::vector<std::string>> read_new_syntax(std::string_view value) {
  std::string text;
  for (std::size_t at = 1; at < value.size(); ++at) {
    if (value[at] == '"' && at + 1 == value.size()) return split_words(text);
    const bool is_quote = value[at] == '"';
    if (is_quote) ++at;
    if (is_quote && value[at] != '"') {
      return invalid(fmt::format("{} follows the closing quote", in_quotes(value.substr(at))),
                     "put one pair of double quotes round it all, and single quotes inside");
    }
    text += value[at];
  }
  return invalid("the quote \" is never closed");
}

}  // namespace

std::string_view unquoted(std::string_view text) {
  const bool quoted = text.size() > 1 && text.front() == '"' && text.back() == '"';
  return quoted ? text.substr(1, text.size() - 2) : text;
}

Result<std::vector<std::string>> read_arguments(std::string_view value) {
  if (value.starts_with('"')) return read_new_syntax(value);
  std::vector<std::string> words;
  for (const std::string_view written : words_in(value, kSpace)) {
    std::string& word = words.emplace_back();
    for (const char c : written) {
      if (c == '"' && !word.ends_with('\\')) {
        return invalid(fmt::format("{} has a bare double quote", in_quotes(written)),
                       "to group words, write it like \"-m 'two words'\"");
      }
      if (c == '"') word.pop_back();
      word += c;
    }
  }
  return words;
}

Result<std::vector<std::string>> read_environment(std::string_view value) {
  std::vector<std::string> entries;
  if (value.starts_with('"')) {
    entries = SHEAF_TRY(read_new_syntax(value));
  } else {
    for (const std::string_view entry : words_in(value, ";\n")) {
      if (!trim(entry).empty()) entries.emplace_back(entry.substr(entry.find_first_not_of(kSpace)));
    }
  }
  for (const std::string& entry : entries) {
    const std::string_view name = cut(entry, '=').first;
    if (name == entry || !is_variable_name(name)) {
      return invalid(in_quotes(entry) + " is not NAME=value");
    }
  }
  return entries;
}

Result<std::vector<std::string>> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (!quoted && kSpace.find(c) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool doubled = quoted && text.substr(at).starts_with("''");
    if (doubled) ++at;
    if (c != '\'' || doubled) {
      words.back() += c;
    } else {
      quoted = !quoted;
    }
  }
  if (quoted) return invalid("the quote ' is never closed");
  return words;
}

std::string join_words(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && word.find_first_of(" \t\n'") == std::string::npos;
    text.append(text.empty() ? "" : " ").append(plain ? "" : "'");
    for (const char c : word) text.append(c == '\'' ? 2 : 1, c);
    text.append(plain ? "" : "'");
  }
  return text;
}

std::vector<std::string> split_at_cluster(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; (at = text.find(kCluster)) != std::string_view::npos;) {
    parts.emplace_back(text.substr(0, at));
    text.remove_prefix(at + kCluster.size());
  }
  parts.emplace_back(text);
  return parts;
}

}  // namespace sheaf::condor
