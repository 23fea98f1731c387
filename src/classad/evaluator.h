// evaluator.h: one evaluation in progress: its scopes, and what is left of its budget.
//
// Once the budget is spent or a cycle is found, everything evaluates to `error`, so that not even
// isError() can turn a cut-off evaluation into a match. For this folder's own use.
#pragma once

#include <forward_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "classad/evaluate.h"
#include "classad/syntax.h"

namespace sheaf::classad {

// Where names are looked up.
struct Scope {
  std::shared_ptr<const Ad> ad;
  const Scope* parent = nullptr;  // Null for MY and TARGET.
  const Scope* other = nullptr;   // Where a bare name is tried last. Nested ads have none.
  bool lent = false;              // It only adds names: `MY` still means what it did.
};

class Evaluator {
 public:
  Evaluator(const Ad& my, const Ad& target, Instant now, Budget budget);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  [[nodiscard]] const Scope& my() const { return my_; }
  [[nodiscard]] std::int64_t now() const { return now_; }  // In seconds.
  // From 0 up to 1. The sequence follows from the time and the target's name.
  [[nodiscard]] double chance();

  [[nodiscard]] Value value(const Expr& expr, const Scope& scope);
  // The value of an expression that is a member of this list or ad.
  [[nodiscard]] Value member(const Value& whole, const Expr& expr);
  [[nodiscard]] std::vector<Value> members(const Value& list);
  [[nodiscard]] Value with_members_evaluated(const Value& value);
  // What `expr` stands for if it names an attribute, else null.
  [[nodiscard]] const Expr* definition(const Expr& expr, const Scope& scope);
  // The scope of `outer` with the attributes of `ad` in front.
  [[nodiscard]] const Scope& lend(const Value& ad, const Scope& outer);

  // False when the budget is spent, and then it stays spent.
  bool spend(std::size_t steps, std::size_t bytes = 0);
  // These pay for what they make.
  [[nodiscard]] Value make_string(std::string text);
  [[nodiscard]] Value make_list(std::span<const Value> items);

 private:
  // What a name stands for: an expression in a scope, or else a value.
  struct Meaning {
    const Expr* expr = nullptr;
    const Scope* scope = nullptr;
    Value value;
  };
  enum class Reach : std::uint8_t { everywhere, nested_ads };

  Value value_of(const Name& name, const Scope& scope);
  Value value_of(const Selection& selection, const Scope& scope);
  Value value_of(const Subscript& subscript, const Scope& scope);
  Value value_of(const Parentheses& parentheses, const Scope& scope);
  Value value_of(const Unary& unary, const Scope& scope);
  Value value_of(const Chain& chain, const Scope& scope);
  Value value_of(const Conditional& conditional, const Scope& scope);
  Value value_of(const FunctionCall& call, const Scope& scope);
  Value value_of(const Record& record, const Scope& scope);
  static Value value_of(const List& list, const Scope& scope);
  static Value value_of(const Value& constant, const Scope& scope);

  [[nodiscard]] Meaning meaning_of(const Name& name, const Scope& scope) const;
  [[nodiscard]] Meaning look_up(const Name& name, const Scope& scope, Reach reach) const;
  [[nodiscard]] Value special(Special name, const Scope& scope) const;
  Value select(const Value& base, const Name& name, Reach reach);
  template <class Work>
  Value deeper(const Work& work);
  bool pay_to_keep(const Value& value);

  Scope my_;
  Scope target_;
  std::forward_list<Scope> nested_;  // Values point at these until the evaluation ends.
  std::int64_t now_;
  Budget left_;
  int depth_ = 0;
  std::uint64_t draws_ = 0;
};

}  // namespace sheaf::classad
