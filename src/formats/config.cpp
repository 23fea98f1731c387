#include "formats/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/json_codec.h"
#include "base/node_names.h"
#include "base/posix.h"
#include "base/size.h"
#include "base/text.h"
#include "classad/expr.h"
#include "formats/engine_config.h"
#include "formats/expressions.h"
#include "formats/monitoring_config.h"
#include "formats/owner_config.h"
#include "formats/policy_reader.h"
#include "formats/portal_config.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

using namespace keys;

constexpr std::int64_t kLargestFile = 1 * kMiB;
// With every default and clock change spelled out.
constexpr std::int64_t kLargestOptions = 64 * kMiB;

Result<std::vector<std::string>> gpus_in(const toml::node& value) {
  if (value.is_array()) return texts_in(value);
  return count_in(value, 0, kMostGpus).map([](int count) {
    return std::vector<std::string>(static_cast<std::size_t>(count));
  });
}

Result<std::int64_t> unit_in(const toml::node& value) {
  const std::string unit = SHEAF_TRY(text_in(value));
  const auto bytes = parse_bytes("1 " + unit, 0);
  if (!bytes || *bytes < kKiB) return invalid(R"(expected "KB", "MB" or "GB")");
  return *bytes;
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

Result<std::vector<std::string>> paths_in(const toml::node& value) {
  std::vector<std::string> paths = SHEAF_TRY(texts_in(value));
  for (const std::string& path : paths) {
    if (!path.starts_with('/')) return invalid(in_quotes(path) + " is not an absolute path");
  }
  return paths;
}

Result<void> read_attributes(const toml::node& value, const Place& place,
                             std::vector<NamedValue>& attributes) {
  const toml::table* table = SHEAF_TRY(table_in(value, place));
  for (const auto& [word, inner] : *table) {
    const Place here = place.of(word);
    if (!classad::is_plain_name(word.str())) {
      return here.refuse("an attribute's name is a letter, then letters, digits and _");
    }
    auto literal = literal_in(inner).and_then(checked_expression);
    if (!literal) return fail(here.blame(literal.error()));
    if (set_attribute(attributes, {std::string(word.str()), *std::move(literal)})) {
      return here.refuse("it is set twice; letter case does not count");
    }
  }
  return {};
}

Result<void> read_benchmarks(const toml::node& value, const Place& place,
                             std::vector<Score>& scores) {
  const toml::table* table = SHEAF_TRY(table_in(value, place));
  for (const auto& [word, inner] : *table) {
    Score score{lower(word.str()), inner.value<double>().value_or(0)};
    if (!is_score(score.score)) return place.of(word).refuse("expected a number above 0");
    if (find_named(scores, score.name) != nullptr)
      return place.of(word).refuse("it is set twice; letter case does not count");
    scores.push_back(std::move(score));
  }
  return {};
}

Result<void> read_software(const toml::node& table, const Place& place,
                           std::vector<Software>& all) {
  Software software;
  SHEAF_TRY(read_table(table, place,
                       {key(place.key + ".name", software.name, text_in),
                        key(place.key + ".setup", software.setup, lines_in),
                        key(place.key + ".mounts", software.mounts, paths_in)}));
  if (software.name.empty()) return place.refuse("it needs a name");
  if (std::ranges::count(all, software.name, &Software::name) > 0) {
    return place.refuse(in_quotes(software.name) + " is declared twice");
  }
  all.push_back(std::move(software));
  return {};
}

Result<void> add_engine(const toml::node& table, const Place& place, SiteSettings& site) {
  EngineSettings engine;
  SHEAF_TRY(read_engine(
      table, place, engine,
      {{"engine.attributes",
        [&](auto& value, auto& at) { return read_attributes(value, at, engine.attributes); }},
       {"engine.benchmarks",
        [&](auto& value, auto& at) { return read_benchmarks(value, at, engine.benchmarks); }},
       tables("engine.software",
              [&](auto& value, auto& at) { return read_software(value, at, engine.software); })}));
  return add_named(site.engines, std::move(engine), place);
}

Result<std::string> numeric_address_in(const toml::node& value) {
  std::string text = SHEAF_TRY(text_in(value));
  if (is_numeric_address(text)) return text;
  return invalid(in_quotes(text) + " is not an IP address",
                 "write it without a port: \"10.0.0.7\"");
}

std::vector<Key> keys_of(SiteSettings& site, NodeSettings& node) {
  return {
      key("name", site.name, text_in),
      key("admins", site.admins, texts_in),
      key("lsf_memory_unit", site.lsf_memory_unit_bytes, unit_in),
      key("listen", site.listen, address_in),
      key("address", site.address, address_in),
      key("certificate_life", site.certificate_life, period_in),
      key("node_silence", site.node_silence, period_in),
      key("node_timeout", site.node_timeout, seconds_in),
      key("client_grace", site.client_grace, period_in),
      key("keep_files", site.keep_files, seconds_in),
      key("keep_jobs", site.keep_jobs, period_in),
      key("keep_accounts", site.keep_accounts, period_in),
      key("file_quota", site.file_quota_mib, mib_in),
      key("sudo", site.sudo, flag_in),
      tables("engine",
             [&site](auto& value, auto& place) { return add_engine(value, place, site); }),
      {"owner", [&node](auto& value, auto& place) { return read_owner(value, place, node.owner); }},
      {"notify",
       [&site](auto& value, auto& place) { return read_notify(value, place, site.notify); }},
      {"portal",
       [&site](auto& value, auto& place) { return read_portal(value, place, site.portal); }},
      tables(
          "application",
          [&site](auto& value, auto& place) { return read_form(value, place, site.applications); }),
      {"node"},
      tables("node.check",
             [&node](auto& value, auto& place) { return read_check(value, place, node.checks); }),
      key("node.name", node.name, text_in),
      key("node.cpus", node.cpus, from_to(1, kMaxCount)),
      key("node.memory", node.memory_mib, mib_in),
      key("node.gpus", node.gpus, gpus_in),
      key("node.gpu_memory", node.gpu_memory_mib, mib_in),
      key("node.share_gpus", node.share_gpus, flag_in),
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
      key("node.criu", node.criu, path_in),
      key("node.container_runtime", node.container_runtime, runtime_in),
      key("node.address", node.address, numeric_address_in),
      key("node.health_check", node.health_check, text_in),
      key("node.cache", node.cache_mib, mib_in),
      {"node.guest_uids",
       [&node](const toml::node& value, const Place& place) {
         return read_uids(value, node).map_error(std::bind_front(&Place::blame, &place));
       }},
      {"node.attributes",
       [&node](auto& value, auto& place) {
         return read_attributes(value, place, node.attributes);
       }},
      {"node.benchmarks",
       [&node](auto& value, auto& place) {
         return read_benchmarks(value, place, node.benchmarks);
       }},
      tables("node.software", [&node](auto& value, auto& place) {
        return read_software(value, place, node.software);
      })};
}

}  // namespace

Result<Settings> parse_config(std::string_view text, const std::string& file) {
  const toml::table document = SHEAF_TRY(document_in(text, file));
  Settings settings;
  PolicyReader policy;
  std::vector<Key> all = keys_of(settings.site, settings.node);
  std::ranges::move(policy.keys(), std::back_inserter(all));
  SHEAF_TRY(read_table(document, {file}, all));
  settings.policy = SHEAF_TRY(policy.finish());
  SHEAF_TRY(check_engines(settings).map_error(std::bind_front(located, file)));
  return settings;
}

Result<Settings> read_config(const std::string& path) {
  const std::string text = SHEAF_TRY(read_file(path, kLargestFile));
  if (text.find('\0') != std::string::npos)
    return invalid(path + " is not plain text", "save it as UTF-8");
  return parse_config(text, path);
}

Result<Settings> resolve_settings(const UpOptions& options) {
  Settings settings;
  if (!options.config.empty()) {
    settings = SHEAF_TRY(read_config(options.config));
  }
  if (!options.name.empty()) settings.site.name = options.name;
  if (options.cpus) settings.node.cpus = options.cpus;
  if (options.memory_mib) settings.node.memory_mib = options.memory_mib;
  if (options.gpus) settings.node.gpus.emplace(*options.gpus);
  if (!options.listen.empty()) settings.site.listen = options.listen;
  for (const NamedValue& attribute : options.attributes) {
    set_attribute(settings.node.attributes, attribute);
  }
  for (const EngineSettings& engine : settings.site.engines) {
    if (engine.pilots.most == 0 || !settings.site.listen.empty()) continue;
    return invalid(fmt::format("{}: the pilots of engine {} could not dial the site",
                               options.config, engine.name),
                   "set `listen` to an address that its nodes can reach");
  }
  return settings;
}

Result<UpOptions> recall_options(const Home& home) {
  const auto text = read_file(home.options(), kLargestOptions);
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
  if (read_file(home.options(), kLargestOptions) == text) return {};
  return replace_file(home.options(), text);
}

}  // namespace sheaf

SHEAF_JSON(sheaf::SiteSettings);
