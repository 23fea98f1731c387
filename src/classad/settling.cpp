// settled(), of analysis.h.

#include <algorithm>
#include <map>

#include "base/overloaded.h"
#include "classad/analysis.h"
#include "classad/evaluate.h"
#include "classad/syntax.h"

namespace sheaf::classad {
namespace {

// Attributes may refer to each other in a circle.
constexpr int kDeepest = 32;

class Settler {
 public:
  Settler(const Ad& my, Instant now) : my_(my), now_(now) {}

  [[nodiscard]] Expr settle(const Expr& expr) const {
    if (is_own(expr, 0)) return Expr(evaluate_fully(expr, my_, {}, now_));
    const auto all = [this](std::vector<Expr> items) {
      for (Expr& item : items) item = settle(item);
      return items;
    };
    return std::visit(
        Overloaded{
            [&](const Subscript& it) {
              return make_expr(Subscript{settle(it.base), settle(it.index)});
            },
            [&](const Parentheses& it) {
              const Expr inner = settle(it.inner);
              return form_of<Value>(inner) != nullptr ? inner : make_expr(Parentheses{inner});
            },
            [&](const Unary& it) { return make_expr(Unary{it.symbol, settle(it.operand)}); },
            [&](const Chain& it) { return settle(it); },
            [&](const Conditional& it) {
              const auto then = it.then ? std::optional(settle(*it.then)) : std::nullopt;
              return make_expr(Conditional{settle(it.condition), then, settle(it.otherwise)});
            },
            [&](const FunctionCall& it) {
              return make_expr(FunctionCall{it.name, it.function, all(it.arguments)});
            },
            [&](const List& it) {
              return make_expr(List{std::make_shared<std::vector<Expr>>(all(*it.items))});
            },
            [&](const auto& /*a_name*/) { return expr; }},
        expr.syntax().form);
  }

 private:
  [[nodiscard]] bool is_own(const Expr& expr, int depth) const {
    const Mentions inputs = mentions(expr);
    return !inputs.unknown_names && depth < kDeepest &&
           std::ranges::all_of(
               inputs.attributes,
               [&](const Reference& it) {
                 const Expr* own = it.side == Side::target ? nullptr : my_.find(it.name);
                 return own != nullptr ? is_own_attribute(*own, depth + 1) : it.side == Side::my;
               });
  }

  // Many attributes may refer to one.
  [[nodiscard]] bool is_own_attribute(const Expr& definition, int depth) const {
    const std::pair key(&definition, depth);
    if (const auto known = verdicts_.find(key); known != verdicts_.end()) return known->second;
    return verdicts_[key] = is_own(definition, depth);
  }

  [[nodiscard]] Expr settle(Chain chain) const {
    chain.first = settle(chain.first);
    for (Chain::Link& link : chain.rest) link.operand = settle(link.operand);
    const Operator op = chain.rest[0].op;
    if (op != Operator::logical_and && op != Operator::logical_or)
      return make_expr(std::move(chain));

    const bool decisive = op == Operator::logical_or;
    std::vector<Chain::Link> open{{op, chain.first}};
    open.insert(open.end(), chain.rest.begin(), chain.rest.end());
    const auto is = [](bool truth) {
      return [truth](const Chain::Link& it) {
        const Value* value = form_of<Value>(it.operand);
        return value != nullptr && value->if_boolean() != nullptr && *value->if_boolean() == truth;
      };
    };
    if (std::ranges::any_of(open, is(decisive))) return Expr(Value::boolean(decisive));
    std::erase_if(open, is(!decisive));
    if (open.size() < 2) return open.empty() ? Expr(Value::boolean(!decisive)) : open[0].operand;
    return make_expr(Chain{open[0].operand, {open.begin() + 1, open.end()}});
  }

  const Ad& my_;
  Instant now_;
  mutable std::map<std::pair<const Expr*, int>, bool> verdicts_;
};

}  // namespace

Expr settled(const Expr& expr, const Ad& my, Instant now) { return Settler(my, now).settle(expr); }

}  // namespace sheaf::classad
