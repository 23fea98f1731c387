#include "classad/evaluator.h"

#include <cmath>

#include "classad/functions.h"
#include "classad/operators.h"

namespace sheaf::classad {
namespace {

// Bounds the stack, and is how a cycle shows.
constexpr int kDeepest = 1000;
// Whoever is given a string may read all of it.
constexpr std::size_t kBytesPerStep = 128;

std::shared_ptr<const Ad> unowned(const Ad& ad) { return {std::shared_ptr<void>(), &ad}; }

Value ad_of(const Scope* scope) { return scope != nullptr ? Value::ad(scope->ad, scope) : Value(); }

const Scope& root_of(const Scope& scope) {
  const Scope* root = &scope;
  while (root->parent != nullptr) root = root->parent;
  return *root;
}

// A list that a function made belongs to no ad.
const Scope& scope_of(const Value& whole) {
  static const Scope nowhere{.ad = std::make_shared<const Ad>()};
  return whole.scope() != nullptr ? *whole.scope() : nowhere;
}

// A copy that points into neither the evaluation nor the caller's ads.
Value detached(const Value& value) {
  if (const Ad* ad = value.if_ad()) return Value::ad(std::make_shared<const Ad>(*ad));
  const std::vector<Expr>* items = value.if_list();
  if (items == nullptr) return value;
  return Value::list(std::make_shared<const std::vector<Expr>>(*items), nullptr);
}

}  // namespace

Value evaluate(const Expr& expr, const Ad& my, const Ad& target, Instant now, Budget budget) {
  Evaluator evaluator(my, target, now, budget);
  return detached(evaluator.value(expr, evaluator.my()));
}

Value evaluate_fully(const Expr& expr, const Ad& my, const Ad& target, Instant now, Budget budget) {
  Evaluator evaluator(my, target, now, budget);
  return evaluator.with_members_evaluated(evaluator.value(expr, evaluator.my()));
}

Evaluator::Evaluator(const Ad& my, const Ad& target, Instant now, Budget budget)
    : my_{.ad = unowned(my), .other = &target_},
      target_{.ad = unowned(target), .other = &my_},
      now_(std::chrono::floor<Seconds>(now).time_since_epoch().count()),
      left_(budget) {}

template <class Work>
Value Evaluator::deeper(const Work& work) {
  if (depth_ == kDeepest) left_.steps = -1;
  if (!spend(1)) return Value::error();
  ++depth_;
  Value result = work();
  --depth_;
  const std::string* text = result.if_string();
  if (!spend(text != nullptr ? text->size() / kBytesPerStep : 0)) return Value::error();
  return result;
}

Value Evaluator::value(const Expr& expr, const Scope& scope) {
  return deeper([&] {
    return std::visit([&](const auto& form) { return value_of(form, scope); }, expr.syntax().form);
  });
}

Value Evaluator::value_of(const Value& constant, const Scope& /*scope*/) { return constant; }

Value Evaluator::value_of(const List& list, const Scope& scope) {
  return Value::list(list.items, &scope);
}

Value Evaluator::value_of(const Record& record, const Scope& scope) {
  if (!spend(0, sizeof(Scope))) return Value::error();
  return ad_of(&nested_.emplace_front(Scope{.ad = record.ad, .parent = &scope}));
}

Value Evaluator::value_of(const Name& name, const Scope& scope) {
  spend(name.text.size() / kBytesPerStep);
  const Meaning meaning = meaning_of(name, scope);
  return meaning.expr != nullptr ? value(*meaning.expr, *meaning.scope) : meaning.value;
}

Value Evaluator::value_of(const Selection& selection, const Scope& scope) {
  // `Gpu.Memory` must not become the node's memory because the GPU states none.
  const auto* base = form_of<Name>(selection.base);
  const bool of_scope = base != nullptr && base->special != Special::none;
  return select(value(selection.base, scope), selection.name,
                of_scope ? Reach::everywhere : Reach::nested_ads);
}

Value Evaluator::value_of(const Subscript& subscript, const Scope& scope) {
  const Value base = value(subscript.base, scope);
  const Value index = value(subscript.index, scope);
  if (base.is_error() || index.is_error()) return Value::error();
  if (base.is_undefined() || index.is_undefined()) return {};
  if (base.if_ad() != nullptr && index.if_string() != nullptr) {
    const Expr* found = base.if_ad()->find(*index.if_string());
    return found != nullptr ? member(base, *found) : Value();
  }
  const std::vector<Expr>* items = base.if_list();
  const std::int64_t* at = index.if_integer();
  if (items == nullptr || at == nullptr || *at < 0 || *at >= std::ssize(*items)) {
    return Value::error();
  }
  return member(base, (*items)[static_cast<std::size_t>(*at)]);
}

Value Evaluator::value_of(const Parentheses& parentheses, const Scope& scope) {
  return value(parentheses.inner, scope);
}

Value Evaluator::value_of(const Unary& unary, const Scope& scope) {
  return operate(unary.symbol, value(unary.operand, scope));
}

Value Evaluator::value_of(const Chain& chain, const Scope& scope) {
  Value left = value(chain.first, scope);
  for (const auto& [op, operand] : chain.rest) {
    if (settles(op, left)) return operate(op, left, Value());
    left = operate(op, left, value(operand, scope));
  }
  return left;
}

Value Evaluator::value_of(const Conditional& conditional, const Scope& scope) {
  Value condition = value(conditional.condition, scope);
  if (!conditional.then) {
    return condition.is_undefined() ? value(conditional.otherwise, scope) : condition;
  }
  if (!condition.as_number()) return truth_of(condition);
  return value(condition.is_true() ? *conditional.then : conditional.otherwise, scope);
}

Value Evaluator::value_of(const FunctionCall& call, const Scope& scope) {
  if (call.function == nullptr) return Value::error();
  return call_function(*call.function, call.arguments, *this, scope);
}

Evaluator::Meaning Evaluator::meaning_of(const Name& name, const Scope& scope) const {
  if (name.from_root) return look_up(name, root_of(scope), Reach::everywhere);
  Meaning own = look_up(name, scope, Reach::everywhere);
  if (own.scope != nullptr || scope.other == nullptr) return own;
  return look_up(name, *scope.other, Reach::everywhere);
}

Evaluator::Meaning Evaluator::look_up(const Name& name, const Scope& scope, Reach reach) const {
  // No attribute of MY or TARGET hides those two words.
  const bool reserved = name.special == Special::my || name.special == Special::target;
  for (const Scope* level = &scope; level != nullptr; level = level->parent) {
    const bool outermost = level->parent == nullptr;
    const bool hidden = outermost && (reserved || (level != &scope && reach == Reach::nested_ads));
    if (const Expr* found = hidden ? nullptr : level->ad->find(name.text)) return {found, level};
    if (level->lent) continue;
    if (Value meant = special(name.special, *level); !meant.is_undefined()) {
      return {.scope = level, .value = std::move(meant)};
    }
  }
  return {};
}

Value Evaluator::special(Special name, const Scope& scope) const {
  switch (name) {
    case Special::my:
    case Special::self:
      return ad_of(&scope);
    case Special::target:
    case Special::other:
      return ad_of(scope.other);
    case Special::parent:
      return ad_of(scope.parent);
    case Special::root:
      return ad_of(&root_of(scope));
    case Special::current_time:
      return Value::integer(now_);
    case Special::none:
      break;
  }
  return {};
}

Value Evaluator::select(const Value& base, const Name& name, Reach reach) {
  spend(name.text.size() / kBytesPerStep);
  if (base.if_list() != nullptr) {
    return deeper([&] {
      std::vector<Value> items = members(base);
      for (Value& item : items) item = select(item, name, Reach::nested_ads);
      return make_list(items);
    });
  }
  if (base.if_ad() == nullptr) return base.is_undefined() ? Value() : Value::error();
  const Meaning meaning = look_up(name, scope_of(base), reach);
  return meaning.expr != nullptr ? value(*meaning.expr, *meaning.scope) : meaning.value;
}

Value Evaluator::member(const Value& whole, const Expr& expr) {
  return value(expr, scope_of(whole));
}

std::vector<Value> Evaluator::members(const Value& list) {
  std::vector<Value> values;
  for (const Expr& item : *list.if_list()) {
    if (left_.steps < 0) break;
    values.push_back(member(list, item));
  }
  return values;
}

Value Evaluator::with_members_evaluated(const Value& value) {
  return deeper([&] {
    if (value.if_list() != nullptr) {
      std::vector<Value> items = members(value);
      for (Value& item : items) item = with_members_evaluated(item);
      return make_list(items);
    }
    if (value.if_ad() == nullptr) return value;
    auto settled = std::make_shared<Ad>();
    for (const auto& [name, expr] : value.if_ad()->attributes()) {
      const Value item = with_members_evaluated(member(value, expr));
      if (!spend(0, name.size()) || !pay_to_keep(item)) return Value::error();
      settled->set(name, item);
    }
    return Value::ad(std::move(settled));
  });
}

const Expr* Evaluator::definition(const Expr& expr, const Scope& scope) {
  if (const auto* name = form_of<Name>(expr)) return meaning_of(*name, scope).expr;
  const auto* selection = form_of<Selection>(expr);
  if (selection == nullptr) return nullptr;
  const Value base = value(selection->base, scope);
  return base.if_ad() != nullptr ? base.if_ad()->find(selection->name.text) : nullptr;
}

const Scope& Evaluator::lend(const Value& ad, const Scope& outer) {
  spend(0, sizeof(Scope));
  return nested_.emplace_front(
      Scope{.ad = scope_of(ad).ad, .parent = &outer, .other = outer.other, .lent = true});
}

double Evaluator::chance() {
  const Expr* name = target_.ad->find("Name");
  const std::string seed =
      std::to_string(now_) + (name != nullptr ? name->text() : "") + std::to_string(++draws_);
  spend(seed.size() / kBytesPerStep);
  constexpr int kBits = 32;
  return std::ldexp(static_cast<std::uint32_t>(std::hash<std::string>()(seed)), -kBits);
}

bool Evaluator::spend(std::size_t steps, std::size_t bytes) {
  if (left_.steps < static_cast<std::int64_t>(steps) || left_.bytes < bytes) {
    left_.steps = -1;
    return false;
  }
  left_.steps -= static_cast<std::int64_t>(steps);
  left_.bytes -= bytes;
  return true;
}

Value Evaluator::make_string(std::string text) {
  return spend(0, text.size()) ? Value::string(std::move(text)) : Value::error();
}

Value Evaluator::make_list(std::span<const Value> items) {
  for (const Value& item : items) {
    if (!pay_to_keep(item)) return Value::error();
  }
  return Value::list(items);
}

// By printed size, although members are shared: else a small list could print as gigabytes.
bool Evaluator::pay_to_keep(const Value& value) {
  const bool whole = value.if_list() != nullptr || value.if_ad() != nullptr;
  const std::string* text = value.if_string();
  return spend(0, sizeof(Syntax) + (whole ? value.text().size() : text ? text->size() : 0));
}

}  // namespace sheaf::classad
