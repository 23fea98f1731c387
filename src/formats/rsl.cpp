#include "formats/rsl.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "formats/rulebook.h"
#include "model/limits.h"

namespace sheaf::rsl {
namespace {

constexpr std::string_view kEndsAWord = "+&|()=<>!\"'^#$ \t\n\v\f";
constexpr int kDeepest = 20;

// Passes over space and comments. Gives what is left, which starts an unclosed comment if any does.
std::string_view skipped(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\n\v\f"), text.size()));
    const std::size_t end = text.starts_with("(*") ? text.find("*)", 2) : std::string_view::npos;
    if (end == std::string_view::npos) return text;
    text.remove_prefix(end + 2);
  }
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text), counted_(text.data()) {}

  Result<std::vector<Relation>> parse() {
    // The & is often left out.
    SHEAF_TRY(next() == '(' ? read_clauses('&', 0) : read_inside(0));
    if (next() != 0) return unexpected("the end of the description");
    return std::move(relations_);
  }

  [[nodiscard]] std::size_t line() {
    const char* const from = counted_;
    counted_ = rest_.data();
    line_ += static_cast<std::size_t>(std::count(from, counted_, '\n'));
    return line_;
  }

 private:
  // 0 at the end, where the line stays that of the last word.
  char next() {
    const std::string_view more = skipped(rest_);
    if (more.empty()) return 0;
    rest_ = more;
    return rest_.front();
  }

  bool take(char wanted) {
    const bool found = next() == wanted;
    if (found) rest_.remove_prefix(1);
    return found;
  }

  tl::unexpected<Error> unexpected(std::string_view wanted) {
    if (next() == 0) return invalid(fmt::format("expected {}, but the file ends", wanted));
    return invalid(
        fmt::format("expected {}, not {}", wanted, in_quotes(split(rest_, '\n').front())),
        "a value with any of + & | ( ) = < > ! # $ needs quotes");
  }

  Result<void> open() {
    if (rest_.starts_with("(*")) return invalid("this comment is never closed with *)");
    rest_.remove_prefix(1);
    return {};
  }

  Result<void> read_clauses(char operation, int depth) {
    if (next() != '(') return unexpected("(");
    for (int count = 0; next() == '('; ++count) {
      if (count > 0 && operation == '+') {
        return unsupported("more than one job in a file", "submit each by itself, or use --array");
      }
      if (count > 0 && operation == '|') {
        return unsupported("a choice between alternatives", "keep one, or use --requirements");
      }
      SHEAF_TRY(open());
      SHEAF_TRY(read_inside(depth + 1));
      if (!take(')')) return unexpected(")");
    }
    return {};
  }

  Result<void> read_inside(int depth) {
    if (depth > kDeepest) return invalid("the brackets are nested too deeply");
    for (const char operation : {'&', '+', '|'}) {
      if (take(operation)) return read_clauses(operation, depth);
    }
    Relation relation{.line = line()};
    relation.name = SHEAF_TRY(read_word());
    for (const std::string_view operation : {"!=", "<=", ">=", "=", "<", ">"}) {
      if (next() == 0 || !rest_.starts_with(operation)) continue;
      relation.operation = operation;
      rest_.remove_prefix(operation.size());
      break;
    }
    if (relation.operation.empty()) return unexpected("= after " + in_quotes(relation.name));
    while (next() != ')' && next() != 0) relation.values.push_back(SHEAF_TRY(read_value(relation)));
    if (squeezed(relation.name) != "rslsubstitution") relations_.push_back(std::move(relation));
    return {};
  }

  Result<Value> read_value(const Relation& relation) {
    Value value{.is_list = next() == '('};
    if (value.is_list) SHEAF_TRY(open());
    while (!value.is_list || !take(')')) {
      if (next() == '=') return unexpected(fmt::format("the ) of {}", in_quotes(relation.name)));
      value.words.push_back(SHEAF_TRY(read_word()));
      if (!value.is_list) break;
    }
    if (squeezed(relation.name) == "rslsubstitution") {
      if (value.words.size() != 2) return invalid(R"(a substitution is written ("NAME" "value"))");
      variables_[value.words[0]] = value.words[1];
    }
    return value;
  }

  // Parts are joined by #, or by standing side by side.
  Result<std::string> read_word() {
    std::string word;
    do {
      const std::string part = SHEAF_TRY(read_part());
      word += part;
      bytes_ += std::ssize(part);
      if (bytes_ > kMaxSweepBytes) return invalid("the substitutions grow without end");
    } while (is_joined());
    return word;
  }

  bool is_joined() {
    const bool touches = !rest_.empty() && kEndsAWord.find(rest_.front()) == std::string_view::npos;
    if (touches || rest_.starts_with('$') || (after_variable_ && rest_.find_first_of("\"'") == 0)) {
      return true;
    }
    return skipped(rest_).starts_with('#') && take('#');
  }

  Result<std::string> read_part() {
    const char first = next();
    after_variable_ = first == '$';
    if (first == '"' || first == '\'') return read_quoted();
    if (first == '^' && rest_.size() > 1 && take('^')) return read_quoted();
    if (rest_.starts_with("$(")) {
      const std::size_t end = rest_.find(')');
      const auto found = variables_.find(trim(rest_.substr(2, end - 2)));
      if (end == std::string_view::npos || found == variables_.end()) {
        return invalid(in_quotes(rest_.substr(0, end + 1)) + " has no rsl_substitution before it");
      }
      rest_.remove_prefix(end + 1);
      return found->second;
    }
    if (rest_.starts_with("\u201C") || rest_.starts_with("\u201D")) {
      return invalid("this quote is a curly one, as word processors make", "retype it as \"");
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kEndsAWord));
    if (word.empty()) return unexpected("a word");
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

  // Inside, two of the quote stand for one.
  Result<std::string> read_quoted() {
    const char quote = rest_.front();
    std::string text;
    for (std::size_t at = 1; at < rest_.size(); text += rest_[at++]) {
      if (rest_[at] != quote) continue;
      ++at;
      if (at < rest_.size() && rest_[at] == quote) continue;
      rest_.remove_prefix(at);
      return text;
    }
    return invalid(fmt::format("the quote {} is never closed", printable({&quote, 1})));
  }

  std::string_view rest_;
  const char* counted_;  // How far `line_` has been counted.
  std::size_t line_ = 1;
  bool after_variable_ = false;
  std::int64_t bytes_ = 0;
  std::map<std::string, std::string, std::less<>> variables_;
  std::vector<Relation> relations_;
};

}  // namespace

bool is_description(std::string_view text) {
  text = skipped(text);
  if (text.starts_with("(*")) return true;
  if (text.find_first_of("&+|") == 0) return skipped(text.substr(1)).starts_with('(');
  if (!text.starts_with('(')) return false;
  // To a shell, "(a=1; ...)" is a subshell.
  std::string tight = lower(text);
  std::erase_if(tight, [](char c) { return c == ' ' || c == '\t' || c == '"'; });
  return tight.find("(executable=") != std::string::npos;
}

Result<std::vector<Relation>> parse(const TextFile& file) {
  Parser parser(file.text);
  return parser.parse().map_error(
      [&](Error error) { return located(file.place(parser.line()), std::move(error)); });
}

}  // namespace sheaf::rsl
