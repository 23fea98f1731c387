#include "formats/config.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <functional>

#include "base/json_codec.h"
#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"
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
  const std::string path = SHEAF_TRY(text_in(value));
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

struct Key {
  std::string_view name;
  std::function<Result<void>(const toml::node&)> read;
};

template <class Target, class Read>
Key key(std::string_view name, Target& target, Read read) {
  return {name, [&target, read](const toml::node& value) -> Result<void> {
            target = SHEAF_TRY(read(value));
            return {};
          }};
}

std::vector<Key> keys_of(Settings& settings) {
  auto& [site, node] = settings;
  return {key("name", site.name, text_in),
          key("admins", site.admins, texts_in),
          key("lsf_memory_unit", site.lsf_memory_unit_bytes, unit_in),
          key("node.name", node.name, text_in),
          key("node.cpus", node.cpus, [](auto& value) { return count_in(value, 1, kMaxCount); }),
          key("node.memory", node.memory_mib, mib_in),
          key("node.gpus", node.gpus, gpus_in),
          key("node.scratch", node.scratch, path_in),
          key("node.tmp", node.tmp_mib, mib_in),
          key("node.cgroups", node.cgroups, flag_in),
          key("node.kill_grace", node.kill_grace, seconds_in)};
}

std::string hint_for(const std::vector<Key>& keys, const std::string& prefix,
                     std::string_view word) {
  std::vector<std::string_view> at_top{"node"};
  std::vector<std::string_view> in_node;
  for (const Key& known : keys) {
    const auto parts = split(known.name, '.');
    (parts.size() == 1 ? at_top : in_node).push_back(parts.back());
  }
  // The key may be right and its table wrong.
  const auto top_guess = nearest(word, at_top);
  const auto node_guess = nearest(word, in_node);
  if (top_guess && prefix.empty()) return fmt::format("the nearest known key is '{}'", *top_guess);
  if (node_guess) return fmt::format("the nearest known key is 'node.{}'", *node_guess);
  if (top_guess) return fmt::format("'{}' belongs above [node]", *top_guess);
  return "docs/sites.md lists the keys";
}

Result<void> read_table(const toml::table& table, const std::string& prefix,
                        const std::vector<Key>& keys, const std::string& file) {
  for (const auto& [word, value] : table) {
    const std::string name = prefix + std::string(word.str());
    const std::string where = fmt::format("{}:{}", file, word.source().begin.line);
    const auto known = std::ranges::find(keys, name, &Key::name);
    if (known != keys.end()) {
      const auto read = known->read(value);
      if (!read) return fail(located(fmt::format("{}: {}", where, name), read.error()));
    } else if (name != "node") {
      return invalid(fmt::format("{}: unknown key {}", where, in_quotes(name)),
                     hint_for(keys, prefix, word.str()));
    } else if (const toml::table* node = value.as_table()) {
      SHEAF_TRY(read_table(*node, "node.", keys, file));
    } else {
      return invalid(where + ": node: expected one table, headed [node]");
    }
  }
  return {};
}

}  // namespace

Result<Settings> parse_config(std::string_view text, const std::string& file) try {
  Settings settings;
  SHEAF_TRY(read_table(toml::parse(text), "", keys_of(settings), file));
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
