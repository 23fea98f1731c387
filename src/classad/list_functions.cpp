// Lists, and string lists, which are lists written as one string: "avx, avx2, sse4".

#include <algorithm>
#include <array>
#include <bitset>
#include <cctype>

#include "base/text.h"
#include "classad/functions.h"
#include "classad/operators.h"

namespace sheaf::classad {
namespace {

Value count_of(std::size_t count) { return Value::integer(static_cast<std::int64_t>(count)); }

Value size_of(const Call& call) {
  if (const auto* items = call[0].if_list()) return count_of(items->size());
  if (const Ad* ad = call[0].if_ad()) return count_of(ad->attributes().size());
  if (const std::string* text = call[0].if_string()) return count_of(text->size());
  return Value::error();
}

template <Operator op>
Value is_member(const Call& call) {
  const Value& sought = call[0];
  if (sought.if_list() != nullptr || sought.if_ad() != nullptr) return Value::error();
  if (sought.is_error() && op == Operator::equal) return sought;
  for (const Expr& item : *call[1].if_list()) {
    const Value member = call.evaluator.member(call[1], item);
    if (operate(op, member, sought).is_true()) return Value::boolean(true);
  }
  return Value::boolean(false);
}

// `decisive` is the outcome for one member that settles it for all.
template <bool decisive>
Value compare_each(const Call& call) {
  constexpr auto kComparisons =
      std::to_array<std::string_view>({"<", "<=", "==", "!=", ">=", ">", "is", "isnt"});
  const std::optional<Operator> op = operator_spelled(call.string(0));
  if (!op || std::ranges::count(kComparisons, call.string(0)) == 0) return Value::error();
  if (call[1].if_list() == nullptr) return call[1].is_undefined() ? Value() : Value::error();
  for (const Expr& item : *call[1].if_list()) {
    const Value outcome = operate(*op, call.evaluator.member(call[1], item), call[2]);
    if (outcome.is_error()) return Value::error();
    if (outcome.is_true() == decisive) return Value::boolean(decisive);
  }
  return Value::boolean(!decisive);
}

enum class Summary : std::uint8_t { sum, average, least, greatest };

// Skips what is undefined. With nothing left, a sum or an average is `zero`.
Value summarise(Summary summary, const std::vector<Value>& items, const Value& zero) {
  const bool adds = summary == Summary::sum || summary == Summary::average;
  const Operator beats = summary == Summary::least ? Operator::less : Operator::greater;
  Value result = adds ? zero : Value();
  double count = 0;
  for (const Value& item : items) {
    if (item.is_undefined()) continue;
    if (!item.as_number()) return Value::error();
    const Value number = item.type() == Type::boolean ? count_of(item.is_true() ? 1 : 0) : item;
    if (++count == 1 || (!adds && operate(beats, number, result).is_true())) {
      result = number;
    } else if (adds) {
      result = operate(Operator::add, result, number);
    }
  }
  if (summary != Summary::average || count == 0) return result;
  return operate(Operator::divide, result, Value::real(count));
}

template <Summary summary>
Value summarise_list(const Call& call) {
  return summarise(summary, call.evaluator.members(call[0]), Value::integer(0));
}

// The first argument's value with each ad of the list in scope. If it names an attribute, that
// attribute's expression is meant.
std::vector<Value> in_each_ad(const Call& call) {
  const Expr* definition = call.evaluator.definition(call.written[0], call.scope);
  const Expr& expr = definition != nullptr ? *definition : call.written[0];
  std::vector<Value> items = call.evaluator.members(call[1]);
  for (Value& item : items) {
    if (item.if_ad() != nullptr) {
      item = call.evaluator.value(expr, call.evaluator.lend(item, call.scope));
    } else if (!item.is_undefined()) {
      item = Value::error();
    }
  }
  return items;
}

Value eval_in_each(const Call& call) { return call.evaluator.make_list(in_each_ad(call)); }

Value count_matches(const Call& call) {
  if (call[1].if_list() == nullptr) return call[1].is_undefined() ? count_of(0) : Value::error();
  return Value::integer(std::ranges::count_if(in_each_ad(call), &Value::is_true));
}

class Delimiters {
 public:
  explicit Delimiters(std::string_view characters) {
    for (const char c : characters) set_.set(static_cast<unsigned char>(c));
  }
  [[nodiscard]] bool has(char c) const { return set_.test(static_cast<unsigned char>(c)); }

  // Removes and gives what comes before the first of them.
  std::string_view take_item(std::string_view& text) const {
    const std::string_view item(text.begin(),
                                std::ranges::find_if(text, [&](char c) { return has(c); }));
    text.remove_prefix(item.size());
    return item;
  }

 private:
  std::bitset<256> set_;
};

// A delimiter that comes twice, with at most space between, encloses an empty item.
Value split_string(const Call& call) {
  const Delimiters delimiters(call.string_or(1, ", \t"));
  std::vector<Value> items;
  char last = '\0';
  for (std::string_view rest = call.string(0); !rest.empty() && call.evaluator.spend(1);) {
    if (!delimiters.has(rest[0])) {
      items.push_back(Value::string(std::string(delimiters.take_item(rest))));
      last = '\0';
      continue;
    }
    if (rest[0] == last) items.push_back(Value::string(""));
    if (std::isspace(static_cast<unsigned char>(rest[0])) == 0) last = rest[0];
    rest.remove_prefix(1);
  }
  return call.evaluator.make_list(items);
}

std::vector<std::string_view> items_at(const Call& call, std::size_t list, std::size_t delimiters) {
  return items_of(call.string_or(list, ""), call.string_or(delimiters, kUsualDelimiters),
                  call.evaluator);
}

Value count_items(const Call& call) { return count_of(items_at(call, 0, 1).size()); }

template <Summary summary>
Value summarise_items(const Call& call) {
  std::vector<Value> numbers;
  bool all_whole = true;
  for (const std::string_view item : items_at(call, 0, 1)) {
    const auto whole = parse_integer<std::int64_t>(item.substr(item.starts_with('+') ? 1 : 0));
    all_whole = all_whole && whole.has_value();
    numbers.push_back(whole ? Value::integer(*whole) : to_real(Value::string(std::string(item))));
  }
  const Value result = summarise(summary, numbers, Value::real(0));
  return all_whole ? result : to_real(result);
}

enum class Wanted : std::uint8_t { the_string, all_items, any_item };
enum class Case : std::uint8_t { matters, ignored };

// Whether the second argument's items include the first argument, or all or any of its items.
template <Wanted wanted, Case letter_case>
Value includes(const Call& call) {
  if (call[0].is_undefined() && call[1].is_undefined()) return {};
  const auto before = [](std::string_view a, std::string_view b) {
    return letter_case == Case::matters ? a < b : compare_ignoring_case(a, b) < 0;
  };
  std::vector<std::string_view> items = items_at(call, 1, 2);
  const auto is_there = [&](std::string_view item) {
    return std::ranges::binary_search(items, item, before);
  };
  std::ranges::sort(items, before);
  if (wanted == Wanted::the_string) return Value::boolean(is_there(call.string_or(0, "")));
  const std::vector<std::string_view> sought = items_at(call, 0, 2);
  return Value::boolean(wanted == Wanted::all_items ? std::ranges::all_of(sought, is_there)
                                                    : std::ranges::any_of(sought, is_there));
}

constexpr auto kFunctions = std::to_array<Function>({
    {"size", "A", size_of},
    {"member", "AL", is_member<Operator::equal>},
    {"identicalMember", "aL", is_member<Operator::identical>},
    {"anyCompare", "Saa", compare_each<true>},
    {"allCompare", "Saa", compare_each<false>},
    {"sum", "L", summarise_list<Summary::sum>},
    {"avg", "L", summarise_list<Summary::average>},
    {"min", "L", summarise_list<Summary::least>},
    {"max", "L", summarise_list<Summary::greatest>},
    {"evalInEachContext", "eL", eval_in_each, Trait::any_name},
    {"countMatches", "ea", count_matches, Trait::any_name},
    {"split", "s|s", split_string},
    {"stringListSize", "s|s", count_items},
    {"stringListSum", "s|s", summarise_items<Summary::sum>},
    {"stringListAvg", "s|s", summarise_items<Summary::average>},
    {"stringListMin", "s|s", summarise_items<Summary::least>},
    {"stringListMax", "s|s", summarise_items<Summary::greatest>},
    {"stringListMember", "uu|u", includes<Wanted::the_string, Case::matters>},
    {"stringListIMember", "uu|u", includes<Wanted::the_string, Case::ignored>},
    {"stringListSubsetMatch", "uu|u", includes<Wanted::all_items, Case::matters>},
    {"stringListISubsetMatch", "uu|u", includes<Wanted::all_items, Case::ignored>},
    {"stringListsIntersect", "SS|S", includes<Wanted::any_item, Case::matters>,
     Trait::errors_first},
});

}  // namespace

std::span<const Function> list_functions() { return kFunctions; }

std::vector<std::string_view> items_of(std::string_view list, std::string_view delimiters,
                                       Evaluator& evaluator) {
  const Delimiters between(delimiters);
  std::vector<std::string_view> items;
  while (!list.empty() && evaluator.spend(1)) {
    const std::string_view item = trim(between.take_item(list));
    if (!item.empty()) items.push_back(item);
    if (!list.empty()) list.remove_prefix(1);
  }
  return items;
}

}  // namespace sheaf::classad
