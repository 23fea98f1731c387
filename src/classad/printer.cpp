// Turns values and expressions back into text. Parentheses are part of the tree, so none is added.

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "classad/lexer.h"
#include "classad/syntax.h"
#include "classad/times.h"

namespace sheaf::classad {
namespace {

enum class Style : std::uint8_t {
  reference,  // As HTCondor's library prints.
  readable,   // As people write, and without loss.
};

std::string in_delimiters(std::string_view text, char delimiter, Style style) {
  const bool keep_utf8 = style == Style::readable && printable(text) == text;
  std::string literal(1, delimiter);
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == delimiter || c == '\\') {
      literal += {'\\', c};
    } else if (const std::size_t known = kEscapedControls.find(c); known != std::string::npos) {
      literal += {'\\', kEscapeLetters[known]};
    } else if (!keep_utf8 && (byte < ' ' || byte > '~')) {
      literal += fmt::format("\\{:03o}", byte);
    } else {
      literal += c;
    }
  }
  return literal + delimiter;
}

std::string real_text(double number, Style style) {
  if (std::isnan(number)) return R"(real("NaN"))";
  if (std::isinf(number)) return number > 0 ? R"(real("INF"))" : R"(real("-INF"))";
  if (style == Style::reference && number != 0) return fmt::format("{:.15E}", number);
  const std::string shortest = fmt::format("{}", number);
  return shortest.find_first_of(".e") == std::string::npos ? shortest + ".0" : shortest;
}

class Printer {
 public:
  explicit Printer(Style style) : style_(style) {}

  template <class T>
  std::string text_of(const T& whole) && {
    print(whole);
    return std::move(text_);
  }

 private:
  void put(std::string_view text) { text_ += text; }
  void put(std::string_view reference, std::string_view readable) {
    put(style_ == Style::reference ? reference : readable);
  }

  void print(const Expr& expr) {
    std::visit([this](const auto& form) { print(form); }, expr.syntax().form);
  }

  void print(const Value& value) {
    if (const bool* truth = value.if_boolean()) return put(*truth ? "true" : "false");
    if (const std::int64_t* number = value.if_integer()) return put(std::to_string(*number));
    if (const double* number = value.if_real()) return put(real_text(*number, style_));
    if (const std::string* text = value.if_string()) return put(in_delimiters(*text, '"', style_));
    if (const AbsoluteTime* time = value.if_absolute_time()) {
      return put(fmt::format(R"(absTime("{}"))", to_text(*time)));
    }
    if (const RelativeTime* time = value.if_relative_time()) {
      return put(fmt::format(R"(relTime("{}"))", to_text(*time)));
    }
    if (const std::vector<Expr>* items = value.if_list()) return print_list(*items);
    if (const Ad* ad = value.if_ad()) return print_ad(*ad);
    put(name_of(value.type()));
  }

  void print(const Name& name) {
    if (name.from_root) put(".");
    print_name(name.text);
  }

  void print(const Selection& selection) {
    print(selection.base);
    // Straight after a number, the dot would be taken for a part of it.
    const auto* constant = form_of<Value>(selection.base);
    put(".", constant != nullptr ? " ." : ".");
    print(selection.name);
  }

  void print(const Subscript& subscript) {
    print(subscript.base);
    put("[");
    print(subscript.index);
    put("]");
  }

  void print(const Parentheses& parentheses) {
    put("(");
    print(parentheses.inner);
    put(")");
  }

  void print(const Unary& unary) {
    put(" ", "");
    text_ += unary.symbol;
    const std::size_t operand = text_.size();
    print(unary.operand);
    // Straight before a number, the sign would be taken for a part of it.
    const bool joins = unary.symbol == '-' && text_[operand] >= '0' && text_[operand] <= '9';
    if (joins && style_ == Style::readable) text_.insert(operand, " ");
  }

  void print(const Chain& chain) {
    print(chain.first);
    for (const auto& [op, operand] : chain.rest) {
      const std::string_view symbol = symbol_of(op);
      put(" ");
      put(op == Operator::identical       ? "is"
          : op == Operator::not_identical ? "isnt"
                                          : symbol,
          symbol);
      put(" ");
      print(operand);
    }
  }

  void print(const Conditional& conditional) {
    print(conditional.condition);
    if (conditional.then) {
      put(" ? ");
      print(*conditional.then);
      put(" : ");
    } else {
      put(" ?: ", " ? : ");
    }
    print(conditional.otherwise);
  }

  void print(const FunctionCall& call) {
    print_name(call.name);
    put("(");
    print_each(call.arguments);
    put(")");
  }

  void print(const List& list) { print_list(*list.items); }
  void print(const Record& record) { print_ad(*record.ad); }

  void print_name(std::string_view name) {
    // The library quotes this word, although it means the same either way.
    const bool is_plain =
        is_plain_name(name) && (style_ == Style::readable || lower(name) != "parent");
    put(is_plain ? name : in_delimiters(name, '\'', style_));
  }

  void print_each(const std::vector<Expr>& items) {
    for (const Expr& item : items) {
      if (&item != items.data()) put(",", ", ");
      print(item);
    }
  }

  void print_list(const std::vector<Expr>& items) {
    put("{ ", "{");
    print_each(items);
    put(" }", "}");
  }

  void print_ad(const Ad& ad) {
    put("[ ", "[");
    for (const Ad::Attribute& attribute : ad.attributes()) {
      if (&attribute != ad.attributes().data()) put("; ");
      print_name(attribute.name);
      put(" = ");
      print(attribute.expr);
    }
    put(" ]", "]");
  }

  Style style_;
  std::string text_;
};

}  // namespace

std::string Expr::text() const { return Printer(Style::readable).text_of(*this); }
std::string Value::text() const { return Printer(Style::reference).text_of(*this); }
std::string quote(std::string_view text) { return in_delimiters(text, '"', Style::readable); }

}  // namespace sheaf::classad
