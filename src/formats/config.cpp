#include "formats/config.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>

#include "base/enum.h"
#include "base/json_codec.h"
#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"
#include "classad/value.h"
#include "formats/expressions.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

constexpr std::int64_t kLargestFile = 1 * kMiB;

Result<std::string> text_in(const toml::node& value) {
  if (const auto* text = value.as_string()) return text->get();
  return invalid("expected text in quotes");
}

Result<std::vector<std::string>> texts_in(const toml::node& value) {
  const toml::array* items = value.as_array();
  if (items == nullptr) return invalid(R"(expected a list, such as ["a", "b"])");
  std::vector<std::string> texts;
  for (const toml::node& item : *items) texts.push_back(SHEAF_TRY(text_in(item)));
  return texts;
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

Result<std::vector<std::string>> gpus_in(const toml::node& value) {
  if (value.is_array()) return texts_in(value);
  return count_in(value, 0, kMostGpus).map([](int count) {
    return std::vector<std::string>(static_cast<std::size_t>(count));
  });
}

Result<std::string> path_in(const toml::node& value) {
  std::string path = SHEAF_TRY(text_in(value));
  if (!path.starts_with('/')) return invalid("expected an absolute path");
  return path;
}

Result<std::int64_t> unit_in(const toml::node& value) {
  const std::string unit = SHEAF_TRY(text_in(value));
  const auto bytes = parse_bytes("1 " + unit, 0);
  if (!bytes || *bytes < kKiB) return invalid(R"(expected "KB", "MB" or "GB")");
  return *bytes;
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

template <class Enum>
auto one_of(std::string_view choices) {
  return [choices](const toml::node& value) -> Result<Enum> {
    std::string word = lower(text_in(value).value_or(""));
    std::ranges::replace(word, '-', '_');
    if (const auto choice = named<Enum>(word)) return *choice;
    return invalid(fmt::format("expected {}", choices));
  };
}

Result<void> read_uids(const toml::node& value, NodeSettings& node) {
  // Lower ones are the system's, and some programs take a higher one for a negative number.
  constexpr std::int32_t kLowest = 1000;
  const std::string range = text_in(value).value_or("");
  const auto [from, to] = cut(range, '-');
  const std::int32_t first = parse_integer<std::int32_t>(trim(from)).value_or(0);
  const std::int32_t last = parse_integer<std::int32_t>(trim(to)).value_or(0);
  if (first < kLowest || last < first) {
    return invalid(fmt::format(R"(expected a range such as "200000-200999", within {} to {})",
                               kLowest, INT32_MAX));
  }
  node.first_guest_uid = static_cast<std::uint32_t>(first);
  node.last_guest_uid = static_cast<std::uint32_t>(last);
  return {};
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

Result<std::vector<std::string>> paths_in(const toml::node& value) {
  std::vector<std::string> paths = SHEAF_TRY(texts_in(value));
  for (const std::string& path : paths) {
    if (!path.starts_with('/')) return invalid(in_quotes(path) + " is not an absolute path");
  }
  return paths;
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
  [[nodiscard]] tl::unexpected<Error> refuse(std::string message) const {
    return fail(blame({.message = std::move(message)}));
  }
};

struct Key {
  std::string_view name;
  std::function<Result<void>(const toml::node&, const Place&)> read;
};

template <class Target, class Read>
Key key(std::string_view name, Target& target, Read read) {
  return {name, [&target, read](const toml::node& value, const Place& place) -> Result<void> {
            auto got = read(value);
            if (!got) return fail(place.blame(got.error()));
            target = *std::move(got);
            return {};
          }};
}

std::string hint_for(const std::vector<Key>& keys, std::string_view table, std::string_view word) {
  std::vector<std::string_view> beside;
  std::vector<std::string_view> elsewhere;
  for (const Key& known : keys) {
    const std::size_t last = known.name.rfind('.') + 1;
    const bool same = known.name.substr(0, last == 0 ? 0 : last - 1) == table;
    (same ? beside : elsewhere).push_back(known.name.substr(last));
  }
  // The key may be right and its table wrong.
  const auto other = nearest(word, elsewhere);
  const auto guess = other == word ? std::nullopt : nearest(word, beside);
  if (guess) {
    return fmt::format("the nearest known key is '{}{}{}'", table, table.empty() ? "" : ".",
                       *guess);
  }
  if (other && table.empty()) return fmt::format("the nearest known key is 'node.{}'", *other);
  if (other) return fmt::format("'{}' belongs above [node]", *other);
  return "docs/sites.md lists the keys";
}

Result<void> read_table(const toml::node& value, const Place& place, const std::vector<Key>& keys) {
  const toml::table* table = value.as_table();
  if (table == nullptr)
    return place.refuse(fmt::format("expected one table, headed [{}]", place.key));
  for (const auto& [word, inner] : *table) {
    const Place here = place.of(word);
    const auto known = std::ranges::find(keys, here.key, &Key::name);
    if (known == keys.end()) {
      return invalid(
          fmt::format("{}:{}: unknown key {}", here.file, here.line, in_quotes(here.key)),
          hint_for(keys, place.key, word.str()));
    }
    // The table of the node has its keys in the same list.
    SHEAF_TRY(known->read ? known->read(inner, here) : read_table(inner, here, keys));
  }
  return {};
}

Result<void> read_attributes(const toml::node& value, const Place& place, NodeSettings& node) {
  const toml::table* table = value.as_table();
  if (table == nullptr) return place.refuse("expected one table, headed [node.attributes]");
  for (const auto& [word, inner] : *table) {
    const Place here = place.of(word);
    if (!classad::is_plain_name(word.str())) {
      return here.refuse("an attribute's name is a letter, then letters, digits and _");
    }
    auto literal = literal_in(inner).and_then(checked_expression);
    if (!literal) return fail(here.blame(literal.error()));
    if (set_attribute(node.attributes, {std::string(word.str()), *std::move(literal)})) {
      return here.refuse("it is set twice; letter case does not count");
    }
  }
  return {};
}

Result<void> read_software(const toml::node& value, const Place& place, NodeSettings& node) {
  const toml::array* tables = value.as_array();
  if (tables == nullptr || !(tables->empty() || tables->is_array_of_tables())) {
    return place.refuse("expected tables, each headed [[node.software]]");
  }
  for (const toml::node& table : *tables) {
    const Place here{place.file, place.key, table.source().begin.line};
    Software software;
    SHEAF_TRY(read_table(table, here,
                         {key("node.software.name", software.name, text_in),
                          key("node.software.setup", software.setup, lines_in),
                          key("node.software.mounts", software.mounts, paths_in)}));
    if (software.name.empty()) return here.refuse("it needs a name");
    if (std::ranges::count(node.software, software.name, &Software::name) > 0) {
      return here.refuse(in_quotes(software.name) + " is declared twice");
    }
    node.software.push_back(std::move(software));
  }
  return {};
}

std::vector<Key> keys_of(SiteSettings& site, NodeSettings& node) {
  return {key("name", site.name, text_in),
          key("admins", site.admins, texts_in),
          key("lsf_memory_unit", site.lsf_memory_unit_bytes, unit_in),
          key("listen", site.listen, address_in),
          key("address", site.address, address_in),
          key("certificate_life", site.certificate_life, period_in),
          key("node_silence", site.node_silence, period_in),
          key("node_timeout", site.node_timeout, seconds_in),
          key("keep_files", site.keep_files, seconds_in),
          key("file_quota", site.file_quota_mib, mib_in),
          {"node"},
          key("node.name", node.name, text_in),
          key("node.cpus", node.cpus, [](auto& value) { return count_in(value, 1, kMaxCount); }),
          key("node.memory", node.memory_mib, mib_in),
          key("node.gpus", node.gpus, gpus_in),
          key("node.scratch", node.scratch, path_in),
          key("node.tmp", node.tmp_mib, mib_in),
          key("node.cgroups", node.cgroups, flag_in),
          key("node.kill_grace", node.kill_grace, seconds_in),
          key("node.requirements", node.requirements, expression_in),
          key("node.rank", node.rank, expression_in),
          key("node.accounts", node.accounts, flag_in),
          key("node.network", node.network, one_of<Network>(R"("none", "staging" or "all")")),
          key("node.unconfined", node.unconfined, flag_in),
          key("node.isolation", node.isolation,
              one_of<Isolation>(R"("own_uid", "user_namespaces", "landlock" or "none")")),
          key("node.cache", node.cache_mib, mib_in),
          {"node.guest_uids",
           [&node](const toml::node& value, const Place& place) {
             return read_uids(value, node).map_error(std::bind_front(&Place::blame, &place));
           }},
          {"node.attributes",
           [&node](auto& value, auto& place) { return read_attributes(value, place, node); }},
          {"node.software",
           [&node](auto& value, auto& place) { return read_software(value, place, node); }}};
}

}  // namespace

Result<Settings> parse_config(std::string_view text, const std::string& file) try {
  Settings settings;
  SHEAF_TRY(read_table(toml::parse(text), {file}, keys_of(settings.site, settings.node)));
  return settings;
} catch (const toml::parse_error& error) {
  return invalid(fmt::format("{}:{}: {}", file, error.source().begin.line, error.description()));
}

Result<Settings> resolve_settings(const UpOptions& options) {
  Settings settings;
  if (!options.config.empty()) {
    const std::string text = SHEAF_TRY(read_file(options.config, kLargestFile));
    settings = SHEAF_TRY(parse_config(text, options.config));
  }
  if (!options.name.empty()) settings.site.name = options.name;
  if (options.cpus) settings.node.cpus = options.cpus;
  if (options.memory_mib) settings.node.memory_mib = options.memory_mib;
  if (options.gpus) settings.node.gpus.emplace(*options.gpus);
  if (!options.listen.empty()) settings.site.listen = options.listen;
  for (const NamedValue& attribute : options.attributes) {
    set_attribute(settings.node.attributes, attribute);
  }
  return settings;
}

Result<UpOptions> recall_options(const Home& home) {
  const auto text = read_file(home.options(), kLargestFile);
  if (!text && text.error().code == ErrorCode::not_found) return UpOptions{};
  return text.and_then([&](const std::string& json) {
    return from_json<UpOptions>(json).map_error([&](Error error) {
      error.hint = "remove the file, and give `sheaf up` its options again";
      return located(home.options(), std::move(error));
    });
  });
}

Result<void> remember_options(const Home& home, const UpOptions& options) {
  const std::string text = to_json(options) + "\n";
  // Writing nothing when nothing has changed lets a site start on a full disk.
  if (read_file(home.options(), kLargestFile) == text) return {};
  return replace_file(home.options(), text);
}

}  // namespace sheaf
