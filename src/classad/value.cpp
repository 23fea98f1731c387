#include "classad/value.h"

#include <array>

namespace sheaf::classad {

std::string_view name_of(Type type) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"undefined", "error", "boolean", "integer", "real", "string",
                                       "absolute time", "relative time", "list", "ad"});
  return kNames[static_cast<std::size_t>(type)];
}

Value Value::error() { return Value(Failed{}); }
Value Value::boolean(bool truth) { return Value(truth); }
Value Value::integer(std::int64_t number) { return Value(number); }
Value Value::real(double number) { return Value(number); }
Value Value::time(AbsoluteTime time) { return Value(time); }
Value Value::time(RelativeTime time) { return Value(time); }

Value Value::string(std::string text) {
  return Value(std::make_shared<const std::string>(std::move(text)));
}

Value Value::list(std::span<const Value> items) {
  return list(std::make_shared<const std::vector<Expr>>(items.begin(), items.end()), nullptr);
}

Value Value::list(std::shared_ptr<const std::vector<Expr>> items, const Scope* scope) {
  return Value(List{std::move(items), scope});
}

Value Value::ad(std::shared_ptr<const Ad> ad, const Scope* scope) {
  return Value(Scoped<Ad>{std::move(ad), scope});
}

const Scope* Value::scope() const {
  if (const auto* list = std::get_if<List>(&held_)) return list->scope;
  const auto* ad = std::get_if<Scoped<Ad>>(&held_);
  return ad != nullptr ? ad->scope : nullptr;
}

bool Value::is_true() const { return as_number().value_or(0) != 0; }

std::optional<double> Value::as_number() const {
  if (const bool* truth = if_boolean()) return *truth ? 1 : 0;
  if (const std::int64_t* number = if_integer()) return static_cast<double>(*number);
  if (const double* number = if_real()) return *number;
  return std::nullopt;
}

const std::string* Value::if_string() const {
  const auto* text = std::get_if<std::shared_ptr<const std::string>>(&held_);
  return text != nullptr ? text->get() : nullptr;
}

const AbsoluteTime* Value::if_absolute_time() const { return std::get_if<AbsoluteTime>(&held_); }
const RelativeTime* Value::if_relative_time() const { return std::get_if<RelativeTime>(&held_); }

const std::vector<Expr>* Value::if_list() const {
  const auto* list = std::get_if<List>(&held_);
  return list != nullptr ? list->members.get() : nullptr;
}

const Ad* Value::if_ad() const {
  const auto* ad = std::get_if<Scoped<Ad>>(&held_);
  return ad != nullptr ? ad->members.get() : nullptr;
}

}  // namespace sheaf::classad
