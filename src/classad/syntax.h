// syntax.h: the tree behind an Expr. For this folder's own use.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "classad/ad.h"

namespace sheaf::classad {

struct Function;

enum class Operator : std::uint8_t {
  logical_or,
  logical_and,
  bit_or,
  bit_xor,
  bit_and,
  equal,
  not_equal,
  identical,
  not_identical,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  shift_left,
  shift_right,
  shift_right_unsigned,
  add,
  subtract,
  multiply,
  divide,
  remainder,
  elvis,
};

[[nodiscard]] std::string_view symbol_of(Operator op);
[[nodiscard]] std::optional<Operator> operator_spelled(std::string_view symbol);
// From 1, for `||`. The higher binds tighter.
[[nodiscard]] int precedence_of(Operator op);

// Names that mean something although no ad defines them.
enum class Special : std::uint8_t { none, my, target, self, other, parent, root, current_time };

[[nodiscard]] Special special_named(std::string_view name);

// By ASCII case: negative, zero or positive.
[[nodiscard]] int compare_ignoring_case(std::string_view a, std::string_view b);

struct Name {
  std::string text;
  Special special = Special::none;
  bool from_root = false;  // `.name`
};

struct Selection {
  Expr base;
  Name name;
};

struct Subscript {
  Expr base;
  Expr index;
};

struct Parentheses {
  Expr inner;
};

struct Unary {
  char symbol = '-';  // One of - + ! ~
  Expr operand;
};

// Operators of one precedence, from left to right. Being flat, a thousand `||` are not deep.
struct Chain {
  struct Link {
    Operator op = Operator::add;
    Expr operand;
  };
  Expr first;
  std::vector<Link> rest;  // Never empty.
};

struct Conditional {
  Expr condition;
  std::optional<Expr> then;  // `a ? : b` is `a ?: b` with the lowest precedence.
  Expr otherwise;
};

struct FunctionCall {
  std::string name;
  const Function* function = nullptr;  // Null if there is none of this name.
  std::vector<Expr> arguments;
};

struct List {
  std::shared_ptr<const std::vector<Expr>> items;
};

struct Record {
  std::shared_ptr<const Ad> ad;
};

struct Syntax {
  // A Value here is never a list or an ad.
  using Form = std::variant<Value, Name, Selection, Subscript, Parentheses, Unary, Chain,
                            Conditional, FunctionCall, List, Record>;
  Form form;
  int height = 1;
};

[[nodiscard]] Expr make_expr(Syntax::Form form);

// In the order in which they are written.
void for_each_child(const Syntax::Form& form, const std::function<void(const Expr&)>& visit);

template <class Form>
[[nodiscard]] const Form* form_of(const Expr& expr) {
  return std::get_if<Form>(&expr.syntax().form);
}

}  // namespace sheaf::classad
