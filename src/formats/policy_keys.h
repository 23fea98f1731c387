// policy_keys.h: the kinds of value that several of a policy's tables have.
#pragma once

#include "formats/toml_keys.h"
#include "model/policy.h"

namespace sheaf::keys {

using Names = std::vector<std::string>;

inline constexpr int kMostInt = 1'000'000'000;

inline auto from_to(int least, int most) {
  return [=](const toml::node& value) { return count_in(value, least, most); };
}

[[nodiscard]] Result<std::string> name_in(const toml::node& value);
// A list, or one text that stands for a list of one.
[[nodiscard]] Result<Names> list_in(const toml::node& value);
[[nodiscard]] Result<Names> names_in(const toml::node& value);

[[nodiscard]] Key caps(std::string_view name, Caps& target);
[[nodiscard]] Key windows(std::string_view name, Hours& target);

template <class Item>
Result<void> add_named(std::vector<Item>& items, Item item, const Place& place) {
  if (item.name.empty()) return place.refuse("it needs a name");
  if (find_named(items, item.name) != nullptr) {
    return place.refuse(in_quotes(item.name) + " is declared twice");
  }
  items.push_back(std::move(item));
  return {};
}

}  // namespace sheaf::keys
