// toml_keys.h: reads a TOML table by a list of its keys, and blames each mistake on a line.
#pragma once

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/enum.h"
#include "base/text.h"
#include "base/time.h"
#include "model/policy.h"

namespace sheaf::keys {

using Names = std::vector<std::string>;

// Errors name the file and line.
[[nodiscard]] Result<toml::table> document_in(std::string_view text, std::string_view file);

[[nodiscard]] Result<std::string> text_in(const toml::node& value);
[[nodiscard]] Result<Names> texts_in(const toml::node& value);
// A list, or one text that stands for a list of one.
[[nodiscard]] Result<Names> list_in(const toml::node& value);
[[nodiscard]] Result<int> count_in(const toml::node& value, int least, int most);
[[nodiscard]] Result<std::int64_t> mib_in(const toml::node& value);
[[nodiscard]] Result<std::string> path_in(const toml::node& value);
// Empty for `false`.
[[nodiscard]] Result<std::string> runtime_in(const toml::node& value);
[[nodiscard]] Result<std::string> address_in(const toml::node& value);
[[nodiscard]] Result<double> amount_in(const toml::node& value);
[[nodiscard]] Result<bool> flag_in(const toml::node& value);
[[nodiscard]] Result<Seconds> seconds_in(const toml::node& value);
[[nodiscard]] Result<Seconds> period_in(const toml::node& value);  // More than 0.
// As ClassAd text.
[[nodiscard]] Result<std::string> literal_in(const toml::node& value);
[[nodiscard]] Result<std::string> expression_in(const toml::node& value);
[[nodiscard]] Result<std::string> lines_in(const toml::node& value);

inline auto from_to(int least, int most) {
  return [=](const toml::node& value) { return count_in(value, least, most); };
}

template <class Enum>
auto one_of(std::string_view choices) {
  return [choices](const toml::node& value) -> Result<Enum> {
    std::string word = lower(text_in(value).value_or(""));
    std::ranges::replace(word, '-', '_');
    if (const auto choice = named<Enum>(word)) return *choice;
    return invalid(fmt::format("expected {}", choices));
  };
}

// Where a key stands, for messages.
struct Place {
  const std::string& file;
  std::string key;  // With its tables: "node.cpus".
  std::size_t line = 0;

  [[nodiscard]] Place of(const toml::key& word) const {
    return {file, key + (key.empty() ? "" : ".") + std::string(word.str()),
            word.source().begin.line};
  }
  [[nodiscard]] Error blame(Error error) const {
    return located(fmt::format("{}:{}: {}", file, line, printable(key)), std::move(error));
  }
  [[nodiscard]] tl::unexpected<Error> refuse(std::string message, std::string hint = {}) const {
    return fail(blame({.message = std::move(message), .hint = std::move(hint)}));
  }
};

struct Key {
  std::string name;  // As Place::key.
  std::function<Result<void>(const toml::node&, const Place&)> read;
};

template <class Target, class Read>
Key key(std::string_view name, Target& target, Read read) {
  return {std::string(name),
          [&target, read](const toml::node& value, const Place& place) -> Result<void> {
            auto got = read(value);
            if (!got) return fail(place.blame(got.error()));
            target = *std::move(got);
            return {};
          }};
}

// For a table whose keys the file may choose.
[[nodiscard]] Result<const toml::table*> table_in(const toml::node& value, const Place& place);

// A key with no reader is a table whose own keys are in the same list.
[[nodiscard]] Result<void> read_table(const toml::node& value, const Place& place,
                                      const std::vector<Key>& keys);

// For a key whose tables are each headed [[key]].
[[nodiscard]] Key tables(std::string_view name,
                         std::function<Result<void>(const toml::node&, const Place&)> read_one);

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
