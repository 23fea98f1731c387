#include "formats/toml_keys.h"

#include <array>
#include <span>
#include <utility>

#include "base/size.h"
#include "classad/expr.h"
#include "classad/value.h"
#include "formats/expressions.h"
#include "model/container.h"

namespace sheaf::keys {
namespace {

constexpr std::size_t kMostKeysListed = 12;
constexpr int kMostParts = 16;

// Keys that people bring from other systems or tables, and that no spelling would lead to Sheaf's.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kOtherWords{{
    {"partition", "[[queue]]"},
    {"partitions", "[[queue]]"},
    {"preset", "'preset' under [owner]"},
    {"node.preset", "'preset' under [owner]"},
    {"engine.type", "'kind'"},
    {"application.field.type", "'kind'"},
}};

std::string where_to_look(std::span<const std::string_view> known) {
  if (known.size() > kMostKeysListed) return "the manual's configuration.md lists the keys";
  return "the keys here are " + join(Names(known.begin(), known.end()), ", ");
}

std::string hint_for(const std::vector<Key>& keys, std::string_view table, std::string_view word) {
  const std::string prefix = fmt::format("{}{}", table, table.empty() ? "" : ".");
  for (const auto& [theirs, ours] : kOtherWords) {
    if (prefix + lower(word) == theirs) return fmt::format("did you mean {}?", ours);
  }
  std::vector<std::string_view> beside;
  std::vector<std::string_view> elsewhere;
  std::vector<std::string_view> in_full;
  for (const Key& known : keys) {
    const std::string_view name = known.name;
    const std::size_t last = name.rfind('.') + 1;
    const bool same = name.substr(0, last == 0 ? 0 : last - 1) == table;
    (same ? beside : elsewhere).push_back(name.substr(last));
    if (!same) in_full.push_back(name);
  }
  // The key may be right and its table wrong.
  const auto other = nearest(word, elsewhere);
  const auto guess = other == word ? std::nullopt : nearest(word, beside);
  if (guess) return fmt::format("the nearest known key is '{}{}'", prefix, *guess);
  if (!other || (other != word && !table.empty())) return where_to_look(beside);
  const auto at = std::ranges::find(elsewhere, *other) - elsewhere.begin();
  if (in_full[at] == *other) return fmt::format("'{}' belongs above [{}]", *other, table);
  return fmt::format("the nearest known key is '{}'", in_full[at]);
}

// Where the string or comment that starts at `at` has its last character.
std::size_t end_of_text(std::string_view text, std::size_t at) {
  const char mark = text[at];
  if (mark == '#') return std::min(text.find('\n', at), text.size()) - 1;
  const std::string triple(3, mark);
  const std::string_view quote = text.substr(at, text.substr(at).starts_with(triple) ? 3 : 1);
  for (at += quote.size(); at < text.size() && !text.substr(at).starts_with(quote); ++at) {
    if (mark == '"' && text[at] == '\\') ++at;
  }
  // Quotes just before the closing three are part of the string.
  return quote.size() == 1 ? at : std::min(text.find_first_not_of(mark, at), text.size()) - 1;
}

// toml::parse() would overflow the stack on a key such as a.a.a.a and so on.
Result<void> check_key_depth(std::string_view text, std::string_view file) {
  int parts = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"' || c == '\'' || c == '#') at = end_of_text(text, at);
    if (c == '=' || c == ',' || c == '\n') parts = 1;
    if (c != '.' || ++parts <= kMostParts) continue;
    const auto line = 1 + std::ranges::count(text.substr(0, at), '\n');
    return invalid(
        fmt::format("{}:{}: a key has more than the limit of {} parts", file, line, kMostParts));
  }
  return {};
}

// toml++ guesses a bare value's type from its first characters, and then complains of a bad
// "boolean" for name = test, or of a bad "decimal integer" for memory = 8G.
bool is_about_bare_value(std::string_view complaint) {
  static constexpr auto kSigns = std::to_array<std::string_view>(
      {"parsing value: could not", "parsing boolean", "parsing floating-point",
       "parsing decimal integer", "parsing date", "parsing time", "pair: expected a comment"});
  return std::ranges::any_of(kSigns, [&](std::string_view sign) {
    return complaint.find(sign) != std::string_view::npos;
  });
}

}  // namespace

Result<toml::table> document_in(std::string_view text, std::string_view file) {
  SHEAF_TRY(check_key_depth(text, file));
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const std::string place = fmt::format("{}:{}: ", file, error.source().begin.line);
    if (!is_about_bare_value(error.description()))
      return invalid(place + printable(error.description()));
    return invalid(place + "the value is not a number, a date, true, false or text in quotes",
                   R"(put text in quotes, as in "physics" or "8G")");
  }
}

Result<std::string> text_in(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  return invalid("expected text in quotes");
}

Result<Names> texts_in(const toml::node& value) {
  const toml::array* items = value.as_array();
  if (items == nullptr) return invalid(R"(expected a list, such as ["a", "b"])");
  Names texts;
  for (const toml::node& item : *items) texts.push_back(SHEAF_TRY(text_in(item)));
  return texts;
}

Result<Names> list_in(const toml::node& value) {
  if (value.is_string()) return Names{SHEAF_TRY(text_in(value))};
  return texts_in(value);
}

Result<int> count_in(const toml::node& value, int least, int most) {
  const auto* number = value.as_integer();
  if (number == nullptr || number->get() < least || number->get() > most) {
    return invalid(fmt::format("expected a whole number from {} to {}", least, most));
  }
  return static_cast<int>(number->get());
}

Result<std::int64_t> mib_in(const toml::node& value) {
  const std::string text = text_in(value).value_or("");
  if (text.find_first_not_of("0123456789. ") == std::string::npos) {
    return invalid(R"(expected a size with its unit, such as "16G")");
  }
  const std::int64_t mib = to_mib(SHEAF_TRY(parse_bytes(text, kMiB)));
  if (mib == 0) return invalid("the size must be more than 0");
  return mib;
}

Result<std::string> path_in(const toml::node& value) {
  std::string path = SHEAF_TRY(text_in(value));
  if (!path.starts_with('/')) return invalid("expected an absolute path");
  return path;
}

Result<std::string> runtime_in(const toml::node& value) {
  if (value.is_boolean() && flag_in(value) == false) return "";
  Result<std::string> path = path_in(value);
  if (path && runtime_of(*path) != Runtime::none) return path;
  return invalid("expected false, or the absolute path of apptainer, singularity or podman");
}

Result<std::string> address_in(const toml::node& value) {
  std::string address = text_in(value).value_or("");
  const std::string_view port = split(address, ':').back();
  const bool portless = port.size() == address.size() || port.ends_with(']');
  if (address.empty() || address.find_first_of(" /") != std::string::npos ||
      !(portless || parse_integer<std::uint16_t>(port))) {
    return invalid(R"(expected a host and a port, such as "sheaf.example.org:7400")");
  }
  return address;
}

Result<double> amount_in(const toml::node& value) {
  const double amount = value.value<double>().value_or(-1);
  if (amount >= 0 && amount <= 1e9) return amount;
  return invalid("expected a number from 0 to 1000000000");
}

Result<bool> flag_in(const toml::node& value) {
  if (const auto* flag = value.as_boolean()) return flag->get();
  return invalid("expected true or false");
}

Result<Seconds> seconds_in(const toml::node& value) {
  if (!value.is_string()) return invalid(R"(expected a time with its unit, such as "30s")");
  const std::string text = SHEAF_TRY(text_in(value));
  return parse_duration(text).map([](Duration it) { return std::chrono::ceil<Seconds>(it); });
}

Result<Seconds> period_in(const toml::node& value) {
  const Seconds period = SHEAF_TRY(seconds_in(value));
  if (period == Seconds{}) return invalid("the time must be more than 0");
  return period;
}

Result<std::string> literal_in(const toml::node& value) {
  if (const auto* text = value.as_string()) return classad::quote(text->get());
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* real = value.as_floating_point()) return classad::Value::real(real->get()).text();
  if (const auto* flag = value.as_boolean()) return flag->get() ? "true" : "false";
  const toml::array* items = value.as_array();
  if (items == nullptr) return invalid("expected text, a number, true, false or a list");
  std::vector<std::string> literals;
  for (const toml::node& item : *items) literals.push_back(SHEAF_TRY(literal_in(item)));
  return fmt::format("{{{}}}", join(literals, ", "));
}

Result<std::string> expression_in(const toml::node& value) {
  return (value.is_string() ? text_in(value) : literal_in(value)).and_then(checked_expression);
}

Result<std::string> lines_in(const toml::node& value) {
  if (!value.is_array()) return text_in(value);
  return texts_in(value).map([](const auto& lines) { return join(lines, "\n"); });
}

Result<const toml::table*> table_in(const toml::node& value, const Place& place) {
  if (const toml::table* table = value.as_table()) return table;
  return place.refuse(fmt::format("expected one table, headed [{}]", place.key));
}

Result<void> read_table(const toml::node& value, const Place& place, const std::vector<Key>& keys) {
  const toml::table* table = SHEAF_TRY(table_in(value, place));
  for (const auto& [word, inner] : *table) {
    const Place here = place.of(word);
    const auto known = std::ranges::find(keys, here.key, &Key::name);
    if (known == keys.end()) {
      return invalid(
          fmt::format("{}:{}: unknown key {}", here.file, here.line, in_quotes(here.key)),
          hint_for(keys, place.key, word.str()));
    }
    SHEAF_TRY(known->read ? known->read(inner, here) : read_table(inner, here, keys));
  }
  return {};
}

Key tables(std::string_view name,
           std::function<Result<void>(const toml::node&, const Place&)> read_one) {
  return {
      std::string(name),
      [read = std::move(read_one)](const toml::node& value, const Place& place) -> Result<void> {
        const toml::array* all = value.as_array();
        if (all == nullptr || !(all->empty() || all->is_array_of_tables())) {
          return place.refuse(fmt::format("expected tables, each headed [[{}]]", place.key));
        }
        for (const toml::node& table : *all) {
          SHEAF_TRY(read(table, {place.file, place.key, table.source().begin.line}));
        }
        return {};
      }};
}

}  // namespace sheaf::keys
