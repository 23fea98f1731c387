#include "classad/lexer.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "base/text.h"
#include "classad/syntax.h"

namespace sheaf::classad {
namespace {

constexpr std::string_view kSpace = " \t\r\n\f\v";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
// Longer ones first.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"=?=", "=!=", ">>>", "||", "&&", "==", "!=", "<=", ">=", "<<", ">>", "?:"});
constexpr std::string_view kShortSymbols = "|^&<>+-*/%!~?:.,;=()[]{}";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_name(char c) { return is_letter(c) || is_digit(c); }
bool is_octal(char c) { return c >= '0' && c <= '7'; }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }

std::optional<Value> constant_named(std::string_view word) {
  if (compare_ignoring_case(word, "true") == 0) return Value::boolean(true);
  if (compare_ignoring_case(word, "false") == 0) return Value::boolean(false);
  if (compare_ignoring_case(word, "undefined") == 0) return Value();
  if (compare_ignoring_case(word, "error") == 0) return Value::error();
  return std::nullopt;
}

std::string hint_for_stray(std::string_view character) {
  for (const std::string_view quote : {"\u201c", "\u201d", "\u2018", "\u2019"}) {
    if (character == quote) return "put strings between straight double quotes";
  }
  if (character == "\u2013" || character == "\u2212") return "type a plain '-'";
  if (character == "\u00a0") return "it is a no-break space; type a plain one";
  if (character == "#") return "a comment starts with //";
  if (character == "$") return "write an attribute's name without '$'";
  return {};
}

class Lexer {
 public:
  Lexer(std::string_view source, Slips slips) : source_(source), slips_(slips) {
    if (source.starts_with(kByteOrderMark)) at_ = kByteOrderMark.size();
  }

  Result<std::vector<Token>> all() && {
    do {
      SHEAF_TRY(skip_blanks());
      start_ = at_;
      tokens_.push_back(SHEAF_TRY(next()));
      tokens_.back().text = taken();
    } while (tokens_.back().kind != Token::Kind::end);
    return std::move(tokens_);
  }

 private:
  [[nodiscard]] std::string_view rest() const { return source_.substr(at_); }
  [[nodiscard]] std::string_view taken() const { return source_.substr(start_, at_ - start_); }
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  void skip_while(bool (*wanted)(char)) {
    while (wanted(peek())) ++at_;
  }
  [[nodiscard]] std::size_t after_space() const {
    return std::min(source_.size(), source_.find_first_not_of(kSpace, at_));
  }
  static Token constant(Value value) {
    return {.kind = Token::Kind::constant, .constant = std::move(value)};
  }

  Result<void> skip_blanks() {
    while (true) {
      at_ = after_space();
      if (rest().starts_with("//")) {
        at_ = std::min(source_.size(), source_.find('\n', at_));
      } else if (rest().starts_with("/*")) {
        const std::size_t end = source_.find("*/", at_ + 2);
        if (end == std::string_view::npos) return fault(source_, rest(), "'/*' is never closed");
        at_ = end + 2;
      } else {
        return {};
      }
    }
  }

  Result<Token> next() {
    if (rest().empty()) return Token{};
    const bool negative = peek() == '-' && is_digit(peek(1)) && !follows_operand();
    if (negative || is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (is_letter(peek())) return word();
    if (peek() == '"') return string();
    if (peek() == '\'') return Token{.kind = Token::Kind::name, .name = SHEAF_TRY(quoted())};
    return symbol();
  }

  [[nodiscard]] bool follows_operand() const {
    if (tokens_.empty()) return false;
    const Token& last = tokens_.back();
    return last.kind != Token::Kind::symbol || last.is(")") || last.is("]") || last.is("}");
  }

  Result<Token> symbol() {
    const auto* found =
        std::ranges::find_if(kSymbols, [&](auto symbol) { return rest().starts_with(symbol); });
    const bool known = found != kSymbols.end() || kShortSymbols.find(peek()) != kShortSymbols.npos;
    at_ += found != kSymbols.end() ? found->size() : 1;
    if (known) return Token{.kind = Token::Kind::symbol};
    skip_while(continues_character);
    return fault(source_, taken(), "unexpected character " + in_quotes(taken()),
                 hint_for_stray(taken()));
  }

  Token word() {
    skip_while(is_in_name);
    if (std::optional<Value> value = constant_named(taken())) return constant(std::move(*value));
    if (operator_spelled(taken())) return {.kind = Token::Kind::symbol};
    return {.kind = Token::Kind::name, .name = std::string(taken())};
  }

  Result<Token> number() {
    if (peek() == '-') ++at_;
    if (peek() == '0' && (peek(1) == 'x' || peek(1) == 'X')) {
      skip_while(is_in_name);
      std::string digits(taken());
      digits.erase(digits.find('0'), 2);
      return integer(digits, 16);
    }
    skip_while(is_digit);
    const std::size_t whole = at_;
    if (peek() == '.' && is_digit(peek(1))) {
      ++at_;
      skip_while(is_digit);
    }
    const std::size_t exponent = peek(1) == '-' || peek(1) == '+' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(exponent))) {
      at_ += exponent;
      skip_while(is_digit);
    }
    if (is_letter(peek()) || peek() == '.') return misshapen_number();
    if (at_ == whole) return integer(taken(), 10);
    return constant(Value::real(std::strtod(std::string(taken()).c_str(), nullptr)));
  }

  Result<Token> integer(std::string_view digits, int base) {
    std::int64_t number = 0;
    const char* const first = digits.data();
    const auto [end, error] = std::from_chars(first, first + digits.size(), number, base);
    if (error == std::errc::result_out_of_range) {
      return fault(source_, taken(), in_quotes(taken()) + " does not fit in 64 bits",
                   "write it as a real, such as 1e20");
    }
    if (error != std::errc{} || end != first + digits.size()) return misshapen_number();
    return constant(Value::integer(number));
  }

  tl::unexpected<Error> misshapen_number() {
    const bool unit = std::string_view("kKmMgGtT").find(peek()) != std::string_view::npos;
    skip_while([](char c) { return is_in_name(c) || c == '.'; });
    return fault(source_, taken(), in_quotes(taken()) + " is not a number",
                 unit ? "numbers have no units; Memory counts MiB, so 4G is 4 * 1024"
                      : "a real looks like 1.0 or 1e6, and other text needs double quotes");
  }

  // Strings with only space between them are one.
  Result<Token> string() {
    std::string text = SHEAF_TRY(quoted());
    while (source_.substr(after_space()).starts_with('"')) {
      at_ = after_space();
      text += SHEAF_TRY(quoted());
    }
    return constant(Value::string(std::move(text)));
  }

  Result<std::string> quoted() {
    const std::string_view opening = rest().substr(0, 1);
    std::string text;
    for (++at_; !rest().starts_with(opening);) {
      if (rest().size() <= 1) {
        return fault(source_, opening, fmt::format("this {} is never closed", opening));
      }
      const std::string_view place = rest();
      text += peek() == '\\' ? SHEAF_TRY(escape()) : source_[at_++];
      if (text.back() == '\0') return fault(source_, place, "a string cannot hold a NUL");
    }
    ++at_;
    return text;
  }

  Result<char> escape() {
    const std::string_view place = rest();
    const char first = peek(1);
    at_ += 2;
    if (is_octal(first)) {
      int code = first - '0';
      for (int more = first <= '3' ? 2 : 1; more > 0 && is_octal(peek()); --more) {
        code = code * 8 + (source_[at_++] - '0');
      }
      return static_cast<char>(code);
    }
    const std::size_t known = kEscapeLetters.find(first);
    if (known != std::string_view::npos) return kEscapedControls[known];
    if (slips_ == Slips::refused && is_letter(first)) {
      return fault(source_, place, fmt::format("\\{0} in a string means just '{0}'", first),
                   fmt::format("write \\\\{} to keep the backslash", first));
    }
    return first;
  }

  std::string_view source_;
  Slips slips_;
  std::size_t start_ = 0;  // Of the token being read.
  std::size_t at_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

Result<std::vector<Token>> tokenize(std::string_view source, Slips slips) {
  return Lexer(source, slips).all();
}

tl::unexpected<Error> fault(std::string_view source, std::string_view place, std::string_view cause,
                            std::string hint) {
  std::string_view before =
      source.substr(0, static_cast<std::size_t>(place.data() - source.data()));
  if (before.starts_with(kByteOrderMark)) before.remove_prefix(kByteOrderMark.size());
  const std::vector<std::string_view> lines = split(before, '\n');
  const auto column = 1 + std::ranges::count(lines.back(), false, continues_character);
  const std::string line = lines.size() > 1 ? fmt::format("line {}, ", lines.size()) : "";
  return invalid(fmt::format("{}column {}: {}", line, column, cause), std::move(hint));
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, is_in_name) &&
         !constant_named(name) && !operator_spelled(name);
}

}  // namespace sheaf::classad
