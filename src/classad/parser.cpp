// Recursive descent, with one method for each rule of the grammar, loosest first.

#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "classad/functions.h"
#include "classad/lexer.h"
#include "classad/syntax.h"

namespace sheaf::classad {
namespace {

// What people write from habit, and what they mean.
constexpr auto kHabits = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"=>", "write >="},
    {"=<", "write <="},
    {"<>", "write !="},
    {"=~", "use regexp(PATTERN, TEXT)"},
    {"**", "use pow(BASE, EXPONENT)"},
    {"===", "write == or =?="},
    {"!==", "write != or =!="},
    {"=", "write == to compare"},
    {"and", "write &&"},
    {"or", "write ||"},
    {"not", "write !"},
    {"in", "use member(VALUE, LIST)"},
});

std::string hint_for_habit(std::string_view written) {
  for (const auto& [habit, hint] : kHabits) {
    if (compare_ignoring_case(written, habit) == 0) return std::string(hint);
  }
  return {};
}

class Parser {
 public:
  Parser(std::string_view source, std::vector<Token> tokens, Slips slips)
      : source_(source), tokens_(std::move(tokens)), slips_(slips) {}

  Result<Expr> whole() {
    if (next().kind == Token::Kind::end) return invalid("the expression is empty");
    Expr expr = SHEAF_TRY(expression());
    if (next().kind != Token::Kind::end) return expected("an operator");
    return expr;
  }

 private:
  using Rule = Result<Expr> (Parser::*)();

  Result<Expr> expression() {
    Expr condition = SHEAF_TRY(binary(1));
    if (!accept("?")) return condition;
    std::optional<Expr> then;
    if (!next().is(":")) then = SHEAF_TRY(nested(&Parser::expression));
    if (!accept(":")) return expected("':'");
    Expr otherwise = SHEAF_TRY(nested(&Parser::expression));
    return make(Conditional{std::move(condition), std::move(then), std::move(otherwise)});
  }

  // Operators of at least this precedence.
  Result<Expr> binary(int loosest) {
    Expr left = SHEAF_TRY(unary());
    for (int level = 0; (level = next_precedence()) >= loosest;) {
      Chain chain{.first = std::move(left)};
      for (auto op = next_operator(); op && precedence_of(*op) == level; op = next_operator()) {
        ++at_;
        Expr operand = SHEAF_TRY(binary(level + 1));
        chain.rest.push_back({*op, std::move(operand)});
      }
      left = SHEAF_TRY(make(std::move(chain)));
    }
    return left;
  }

  Result<Expr> unary() {
    if (!next_is_unary()) return elvis();
    const char symbol = take().text[0];
    Expr operand = SHEAF_TRY(nested(&Parser::unary));
    return make(Unary{symbol, std::move(operand)});
  }

  // Unlike the other binary operators, `?:` binds tighter than the unary ones.
  Result<Expr> elvis() {
    Chain chain{.first = SHEAF_TRY(postfix())};
    while (accept("?:")) {
      Expr operand = SHEAF_TRY(next_is_unary() ? unary() : postfix());
      chain.rest.push_back({Operator::elvis, std::move(operand)});
    }
    return chain.rest.empty() ? chain.first : make(std::move(chain));
  }

  Result<Expr> postfix() {
    Expr base = SHEAF_TRY(primary());
    while (true) {
      if (accept(".")) {
        Name selected = SHEAF_TRY(name());
        base = SHEAF_TRY(make(Selection{base, std::move(selected)}));
      } else if (next().is("[")) {
        Expr index = SHEAF_TRY(enclosed("]"));
        base = SHEAF_TRY(make(Subscript{base, std::move(index)}));
      } else {
        return base;
      }
    }
  }

  Result<Expr> primary() {
    if (next().kind == Token::Kind::constant) return Expr(take().constant);
    if (next().kind == Token::Kind::name) {
      return tokens_[at_ + 1].is("(") ? call() : make(SHEAF_TRY(name()));
    }
    if (accept(".")) {
      Name rooted = SHEAF_TRY(name());
      rooted.from_root = true;
      return make(std::move(rooted));
    }
    if (next().is("(")) return make(Parentheses{SHEAF_TRY(enclosed(")"))});
    if (next().is("[")) return record();
    if (!next().is("{")) return expected("a value");
    std::vector<Expr> items = SHEAF_TRY(sequence("}"));
    return make(List{std::make_shared<const std::vector<Expr>>(std::move(items))});
  }

  Result<Name> name() {
    if (next().kind != Token::Kind::name || next().name.empty()) return expected("a name");
    const std::string& text = take().name;
    return Name{text, special_named(text)};
  }

  Result<Expr> call() {
    const Token& callee = take();
    std::vector<Expr> arguments = SHEAF_TRY(sequence(")"));
    if (slips_ == Slips::refused) {
      if (const Result<void> fits = check_call(callee.name, arguments.size()); !fits) {
        const std::string habit = hint_for_habit(callee.text);
        return fault(source_, callee.text, fits.error().message,
                     habit.empty() ? fits.error().hint : habit);
      }
    }
    return make(FunctionCall{callee.name, find_function(callee.name), std::move(arguments)});
  }

  Result<Expr> record() {
    const Token& opening = take();
    std::vector<Ad::Attribute> attributes;
    while (next().kind != Token::Kind::end && !next().is("]")) {
      if (next().kind == Token::Kind::constant) {
        return expected("a name", "a list goes in braces: {1, 2}");
      }
      Name defined = SHEAF_TRY(name());
      if (!accept("=")) return expected("'='");
      Expr definition = SHEAF_TRY(nested(&Parser::expression));
      attributes.push_back({std::move(defined.text), std::move(definition)});
      if (!next().is(";")) break;
      while (next().is(";")) ++at_;
    }
    SHEAF_TRY(close(opening, "]", "';' or "));
    return make(Record{std::make_shared<const Ad>(std::move(attributes))});
  }

  // These two start at the opening bracket.
  Result<Expr> enclosed(std::string_view closing) {
    const Token& opening = take();
    Expr inner = SHEAF_TRY(nested(&Parser::expression));
    SHEAF_TRY(close(opening, closing, "an operator or "));
    return inner;
  }

  Result<std::vector<Expr>> sequence(std::string_view closing) {
    const Token& opening = take();
    std::vector<Expr> items;
    if (accept(closing)) return items;
    do {
      items.push_back(SHEAF_TRY(nested(&Parser::expression)));
    } while (accept(","));
    SHEAF_TRY(close(opening, closing, "',' or "));
    return items;
  }

  Result<void> close(const Token& opening, std::string_view closing, std::string_view others) {
    if (accept(closing)) return {};
    if (next().kind != Token::Kind::end) return expected(fmt::format("{}'{}'", others, closing));
    return fault(source_, opening.text, in_quotes(opening.text) + " is never closed");
  }

  // The limit on depth guards two stacks: `nested` the parser's, and `make` that of all who walk
  // the tree.
  Result<Expr> nested(Rule rule) {
    if (++depth_ > kMaxDepth) return too_deep();
    Result<Expr> expr = (this->*rule)();
    --depth_;
    return expr;
  }

  [[nodiscard]] Result<Expr> make(Syntax::Form form) const {
    Expr expr = make_expr(std::move(form));
    if (expr.syntax().height > kMaxDepth) return too_deep();
    return expr;
  }

  [[nodiscard]] tl::unexpected<Error> too_deep() const {
    return fault(source_, next().text, fmt::format("nested more than {} deep", kMaxDepth),
                 "leave out needless parentheses, or use member() with a list");
  }

  [[nodiscard]] tl::unexpected<Error> expected(std::string_view wanted,
                                               std::string hint = {}) const {
    if (next().kind == Token::Kind::end) {
      const std::string last = in_quotes(tokens_[at_ - 1].text);
      return fault(source_, next().text, fmt::format("expected {} after {}", wanted, last));
    }
    // A habit may be spelled by this token together with a neighbour.
    const std::string last(at_ > 0 ? tokens_[at_ - 1].text : "");
    const std::string found(next().text);
    for (const auto& written : {last + found, found + std::string(tokens_[at_ + 1].text), found}) {
      if (hint.empty()) hint = hint_for_habit(written);
    }
    if (hint.empty() && lower(last) == "not") hint = hint_for_habit(last);
    return fault(source_, next().text,
                 fmt::format("expected {}, found {}", wanted, in_quotes(found)), std::move(hint));
  }

  [[nodiscard]] const Token& next() const { return tokens_[at_]; }
  const Token& take() { return tokens_[at_++]; }

  bool accept(std::string_view symbol) {
    if (!next().is(symbol)) return false;
    ++at_;
    return true;
  }

  [[nodiscard]] bool next_is_unary() const {
    return next().is("-") || next().is("+") || next().is("!") || next().is("~");
  }

  [[nodiscard]] std::optional<Operator> next_operator() const {
    return next().kind == Token::Kind::symbol ? operator_spelled(next().text) : std::nullopt;
  }

  [[nodiscard]] int next_precedence() const {
    const std::optional<Operator> op = next_operator();
    return op ? precedence_of(*op) : 0;
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  Slips slips_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

Result<Expr> parse(std::string_view text, Slips slips) {
  if (text.size() > kMaxLength) {
    return invalid(fmt::format("the expression is {} bytes long, and the limit is {}", text.size(),
                               kMaxLength));
  }
  return Parser(text, SHEAF_TRY(tokenize(text, slips)), slips).whole();
}

}  // namespace

Result<Expr> parse(std::string_view text) { return parse(text, Slips::allowed); }
Result<Expr> parse_checked(std::string_view text) { return parse(text, Slips::refused); }

}  // namespace sheaf::classad
