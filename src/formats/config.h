// config.h: an installation's settings, from its TOML file and the options of `sheaf up`.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"
#include "formats/home.h"

namespace sheaf {

// Empty values are found out from the machine.
struct SiteSettings {
  std::string name;
  std::vector<std::string> admins;
  std::optional<std::int64_t> lsf_memory_unit_bytes;
  bool operator==(const SiteSettings&) const = default;
};
BOOST_DESCRIBE_STRUCT(SiteSettings, (), (name, admins, lsf_memory_unit_bytes))

struct NodeSettings {
  std::string name;
  std::optional<int> cpus;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::vector<std::string>> gpus;  // The model of each, which may be empty.
  std::string scratch;
  std::optional<std::int64_t> tmp_mib;
  bool cgroups = true;
  Seconds kill_grace{10};
  bool operator==(const NodeSettings&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeSettings, (),
                      (name, cpus, memory_mib, gpus, scratch, tmp_mib, cgroups, kill_grace))

struct Settings {
  SiteSettings site;
  NodeSettings node;
};
BOOST_DESCRIBE_STRUCT(Settings, (), (site, node))

// What `sheaf up` remembers. Its options win over the file.
struct UpOptions {
  int version = 1;
  std::string config;  // An absolute path, or empty.
  std::string name;
  std::optional<int> cpus;
  std::optional<std::int64_t> memory_mib;
  std::optional<int> gpus;
  bool agent = true;
  Settings settings;  // What all that came to, and so what the daemons read.
};
BOOST_DESCRIBE_STRUCT(UpOptions, (),
                      (version, config, name, cpus, memory_mib, gpus, agent, settings))

inline constexpr int kMostGpus = 1024;

// Errors name the file and line, and for an unknown key the nearest known one.
[[nodiscard]] Result<Settings> parse_config(std::string_view text, const std::string& file);

// Reads the file that the options name, and applies the others to it.
[[nodiscard]] Result<Settings> resolve_settings(const UpOptions& options);

// The defaults, if nothing has been remembered.
[[nodiscard]] Result<UpOptions> recall_options(const Home& home);
[[nodiscard]] Result<void> remember_options(const Home& home, const UpOptions& options);

}  // namespace sheaf
