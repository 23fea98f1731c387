#include "classad/analysis.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "classad/evaluate.h"
#include "classad/functions.h"
#include "classad/syntax.h"

namespace sheaf::classad {
namespace {

struct Relative {
  Operator op;
  Relation turned;  // With its operands exchanged.
};

// In the order of Relation.
constexpr auto kRelations = std::to_array<Relative>({
    {Operator::less, Relation::greater},
    {Operator::less_or_equal, Relation::greater_or_equal},
    {Operator::equal, Relation::equal},
    {Operator::not_equal, Relation::not_equal},
    {Operator::greater_or_equal, Relation::less_or_equal},
    {Operator::greater, Relation::less},
    {Operator::identical, Relation::identical},
    {Operator::not_identical, Relation::not_identical},
});

const Expr& without_parentheses(const Expr& expr) {
  const Expr* inner = &expr;
  while (const auto* parentheses = form_of<Parentheses>(*inner)) inner = &parentheses->inner;
  return *inner;
}

void add_clauses(const Expr& written, std::vector<Expr>& found) {
  const Expr& expr = without_parentheses(written);
  const auto* chain = form_of<Chain>(expr);
  if (chain == nullptr || chain->rest[0].op != Operator::logical_and) return found.push_back(expr);
  for_each_child(expr.syntax().form, [&](const Expr& operand) { add_clauses(operand, found); });
}

// The last name of `x`, `.x`, `MY.x` or `TARGET.x`, and whose it is. Else null.
std::pair<Side, const Name*> named_by(const Expr& expr) {
  if (const auto* name = form_of<Name>(expr)) {
    return {name->from_root ? Side::my : Side::either, name};
  }
  const auto* selection = form_of<Selection>(expr);
  const Name* base = selection != nullptr ? form_of<Name>(selection->base) : nullptr;
  if (base != nullptr && base->special == Special::my) return {Side::my, &selection->name};
  if (base != nullptr && base->special == Special::target) return {Side::target, &selection->name};
  return {Side::either, nullptr};
}

class Collector {
 public:
  Mentions of(const Expr& expr) && {
    visit(expr);
    return std::move(found_);
  }

 private:
  void visit(const Expr& expr) {
    if (const auto [side, name] = named_by(expr); name != nullptr) {
      note(name->special);
      if (name->special == Special::none) add(side, name->text);
      return;
    }
    if (const auto* selection = form_of<Selection>(expr)) note(selection->name.special);
    if (const auto* call = form_of<FunctionCall>(expr)) note(*call);
    for_each_child(expr.syntax().form, [this](const Expr& child) { visit(child); });
  }

  void note(Special special) {
    if (special == Special::current_time) {
      found_.time = true;
    } else if (special != Special::none) {
      found_.unknown_names = true;
    }
  }

  void note(const FunctionCall& call) {
    const Trait trait = call.function != nullptr ? call.function->trait : Trait::none;
    if (trait == Trait::chance) add(Side::target, "Name");
    if (trait == Trait::any_name) found_.unknown_names = true;
    if (trait == Trait::chance || trait == Trait::any_name ||
        (trait == Trait::clock && call.arguments.empty())) {
      found_.time = true;
    }
  }

  void add(Side side, const std::string& name) {
    if (seen_.emplace(side, lower(name)).second) found_.attributes.push_back({side, name});
  }

  Mentions found_;
  std::set<std::pair<Side, std::string>> seen_;
};

std::optional<Comparison> compared(const Expr& attribute, Relation relation, const Expr& constant) {
  const auto [side, name] = named_by(without_parentheses(attribute));
  if (name == nullptr || name->special != Special::none) return std::nullopt;
  const Mentions inputs = mentions(constant);
  if (!inputs.attributes.empty() || inputs.time || inputs.unknown_names) return std::nullopt;
  return Comparison{{side, name->text}, relation, evaluate(constant, {}, {}, Instant())};
}

}  // namespace

std::vector<Expr> clauses(const Expr& expr) {
  std::vector<Expr> found;
  add_clauses(expr, found);
  return found;
}

Mentions mentions(const Expr& expr) { return Collector().of(expr); }

std::string_view symbol_of(Relation relation) {
  return symbol_of(kRelations[static_cast<std::size_t>(relation)].op);
}

std::optional<Comparison> as_comparison(const Expr& expr) {
  const auto* chain = form_of<Chain>(without_parentheses(expr));
  if (chain == nullptr || chain->rest.size() != 1) return std::nullopt;
  const auto& [op, right] = chain->rest[0];
  const auto* row = std::ranges::find(kRelations, op, &Relative::op);
  if (row == kRelations.end()) return std::nullopt;
  const auto relation = static_cast<Relation>(row - kRelations.begin());
  if (auto comparison = compared(chain->first, relation, right)) return comparison;
  return compared(right, row->turned, chain->first);
}

}  // namespace sheaf::classad
