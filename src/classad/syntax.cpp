#include "classad/syntax.h"

#include <algorithm>
#include <array>

#include "base/overloaded.h"

namespace sheaf::classad {
namespace {

struct Spelling {
  std::string_view symbol;
  int precedence = 0;
};

// In the order of Operator.
constexpr auto kOperators = std::to_array<Spelling>({
    {"||", 1},  {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},  {"==", 6},  {"!=", 6}, {"=?=", 6},
    {"=!=", 6}, {"<", 7},  {"<=", 7}, {">", 7},  {">=", 7}, {"<<", 8},  {">>", 8}, {">>>", 8},
    {"+", 9},   {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}, {"?:", 11},
});
static_assert(kOperators.size() == static_cast<std::size_t>(Operator::elvis) + 1);

constexpr auto kSpecials = std::to_array<std::pair<std::string_view, Special>>({
    {"my", Special::my},
    {"target", Special::target},
    {"self", Special::self},
    {"other", Special::other},
    {"parent", Special::parent},
    {"root", Special::root},
    {"toplevel", Special::root},
    {"CurrentTime", Special::current_time},
});

int folded(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : static_cast<unsigned char>(c); }

Syntax::Form form_for(const Value& value) {
  if (const auto* items = value.if_list()) return List{std::make_shared<std::vector<Expr>>(*items)};
  if (const Ad* ad = value.if_ad()) return Record{std::make_shared<Ad>(*ad)};
  return value;
}

}  // namespace

Expr::Expr() {
  static const auto undefined = std::make_shared<const Syntax>();
  syntax_ = undefined;
}

Expr::Expr(const Value& value) : Expr(make_expr(form_for(value))) {}

Expr make_expr(Syntax::Form form) {
  int below = 0;
  for_each_child(form, [&](const Expr& child) { below = std::max(below, child.syntax().height); });
  return Expr(std::make_shared<const Syntax>(Syntax{std::move(form), below + 1}));
}

void for_each_child(const Syntax::Form& form, const std::function<void(const Expr&)>& visit) {
  std::visit(Overloaded{
                 [](const Value&) {},
                 [](const Name&) {},
                 [&](const Selection& selection) { visit(selection.base); },
                 [&](const Subscript& subscript) {
                   visit(subscript.base);
                   visit(subscript.index);
                 },
                 [&](const Parentheses& parentheses) { visit(parentheses.inner); },
                 [&](const Unary& unary) { visit(unary.operand); },
                 [&](const Chain& chain) {
                   visit(chain.first);
                   for (const Chain::Link& link : chain.rest) visit(link.operand);
                 },
                 [&](const Conditional& conditional) {
                   visit(conditional.condition);
                   if (conditional.then) visit(*conditional.then);
                   visit(conditional.otherwise);
                 },
                 [&](const FunctionCall& call) {
                   for (const Expr& argument : call.arguments) visit(argument);
                 },
                 [&](const List& list) {
                   for (const Expr& item : *list.items) visit(item);
                 },
                 [&](const Record& record) {
                   for (const Ad::Attribute& each : record.ad->attributes()) visit(each.expr);
                 },
             },
             form);
}

std::string_view symbol_of(Operator op) { return kOperators[static_cast<std::size_t>(op)].symbol; }

int precedence_of(Operator op) { return kOperators[static_cast<std::size_t>(op)].precedence; }

std::optional<Operator> operator_spelled(std::string_view symbol) {
  if (compare_ignoring_case(symbol, "is") == 0) return Operator::identical;
  if (compare_ignoring_case(symbol, "isnt") == 0) return Operator::not_identical;
  const auto* found = std::ranges::find(kOperators, symbol, &Spelling::symbol);
  if (found == kOperators.end()) return std::nullopt;
  return static_cast<Operator>(found - kOperators.begin());
}

Special special_named(std::string_view name) {
  for (const auto& [spelling, special] : kSpecials) {
    if (compare_ignoring_case(name, spelling) == 0) return special;
  }
  return Special::none;
}

int compare_ignoring_case(std::string_view a, std::string_view b) {
  for (std::size_t i = 0; i < a.size() && i < b.size(); ++i) {
    if (const int difference = folded(a[i]) - folded(b[i]); difference != 0) return difference;
  }
  return a.size() < b.size() ? -1 : a.size() > b.size() ? 1 : 0;
}

}  // namespace sheaf::classad
