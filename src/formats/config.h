// config.h: an installation's settings, from its TOML file and the options of `sheaf up`.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/size.h"
#include "base/time.h"
#include "formats/home.h"
#include "model/node.h"
#include "model/owner.h"
#include "model/policy.h"
#include "model/portal.h"
#include "model/software.h"

namespace sheaf {

struct EngineSettings : EngineTerms {
  std::string spool;  // Which its compute nodes must see. By default, inside the site's own state.
  std::string user;   // Whose account a site that is root gives to jobs that have none.
  Seconds poll{5};
  Seconds timeout{60};  // Of each command.
  Seconds silence{40};  // After which a job that the engine has forgotten is lost.
  Seconds kill_grace{10};
  Network network = Network::staging;
  bool unconfined = false;
  std::vector<NamedValue> attributes;
  std::vector<Software> software;
  std::vector<Score> benchmarks;
  std::string container_runtime;  // The program, on its nodes.
  TesService tes;

  bool operator==(const EngineSettings&) const = default;
};
BOOST_DESCRIBE_STRUCT(EngineSettings, (EngineTerms),
                      (spool, user, poll, timeout, silence, kill_grace, network, unconfined,
                       attributes, software, benchmarks, container_runtime, tes))

struct NotifySettings {
  std::string sendmail = "/usr/sbin/sendmail";
  std::string from;
  std::optional<std::vector<std::string>> mail_domains;  // Else any.
  std::vector<std::string> webhooks;                     // How their URLs may begin.
  Seconds bundle{30};
  int disk_percent = 90;
  bool operator==(const NotifySettings&) const = default;
};
BOOST_DESCRIBE_STRUCT(NotifySettings, (),
                      (sendmail, from, mail_domains, webhooks, bundle, disk_percent))

struct PortalSettings {
  bool enabled = true;
  std::string listen;  // Without it, the portal opens on loopback when a link is first asked for.
  std::string certificate;
  std::string key;
  std::string url;
  bool passwords = false;
  std::string pam_service = "sheaf";
  bool public_metrics = false;
  Seconds session = std::chrono::hours{12};
  bool operator==(const PortalSettings&) const = default;
};
BOOST_DESCRIBE_STRUCT(PortalSettings, (),
                      (enabled, listen, certificate, key, url, passwords, pam_service,
                       public_metrics, session))

// It has one of `disk`, `process` and `command`.
struct NodeCheck {
  std::string name;
  std::string disk;
  std::int64_t min_free_mib = 0;
  double min_free_percent = 0;
  std::string process;
  std::string command;
  Seconds every{60};
  bool drain = true;
  bool operator==(const NodeCheck&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeCheck, (),
                      (name, disk, min_free_mib, min_free_percent, process, command, every, drain))

// Empty values are found out from the machine.
struct SiteSettings {
  std::string name;
  std::vector<std::string> admins;
  std::optional<std::int64_t> lsf_memory_unit_bytes;
  std::string listen;   // HOST:PORT. Nothing listens on TCP without it.
  std::string address;  // HOST:PORT as other machines dial it, if that is not the same.
  Seconds certificate_life = std::chrono::days{30};
  Seconds node_silence{20};  // After which a node is down.
  Seconds node_timeout{60};  // Of being down, after which its portable jobs run elsewhere.
  Seconds client_grace{30};  // Without its client, after which an interactive job is cancelled.
  Seconds keep_files = std::chrono::days{7};        // After the last job that needs them has ended.
  Seconds keep_jobs = std::chrono::days{365};       // After their end.
  Seconds keep_accounts = std::chrono::days{3650};  // Likewise: what reports are made from.
  std::int64_t file_quota_mib = 100 * kKiB;         // For each user.
  bool sudo = false;  // Acts for other users, although it is not root.
  std::vector<EngineSettings> engines;
  NotifySettings notify;
  PortalSettings portal;
  std::vector<Form> applications;
  bool operator==(const SiteSettings&) const = default;
};
BOOST_DESCRIBE_STRUCT(SiteSettings, (),
                      (name, admins, lsf_memory_unit_bytes, listen, address, certificate_life,
                       node_silence, node_timeout, client_grace, keep_files, keep_jobs,
                       keep_accounts, file_quota_mib, sudo, engines, notify, portal, applications))

struct NodeSettings {
  std::string name;
  std::optional<int> cpus;
  std::optional<std::int64_t> memory_mib;
  std::optional<std::vector<std::string>> gpus;  // The model of each, which may be empty.
  std::optional<std::int64_t> gpu_memory_mib;    // Of each.
  bool share_gpus = false;
  std::string scratch;
  std::optional<std::int64_t> tmp_mib;
  bool cgroups = true;
  Seconds kill_grace{10};
  std::vector<NamedValue> attributes;  // ClassAd expressions, as are the next two.
  std::string requirements;
  std::string rank;
  std::vector<Software> software;
  std::vector<Score> benchmarks;   // Published by its owner. They win over those that it measures.
  std::optional<bool> accounts;    // By default only on the site's own node.
  std::optional<Network> network;  // By default `staging` on the site's own node, else `none`.
  bool unconfined = false;
  std::optional<Isolation> isolation;  // The strongest to try.
  std::string criu;                    // The program, if its owner allows transparent checkpoints.
  std::optional<std::string> container_runtime;  // The program, or empty for none.
  std::uint32_t first_guest_uid = 1'900'000'000;
  std::uint32_t last_guest_uid = 1'900'065'535;
  std::int64_t cache_mib = 20 * kKiB;
  std::string address;       // At which other nodes reach it, if not that of its link to the site.
  std::string health_check;  // Shell text that must succeed before a job starts.
  std::vector<NodeCheck> checks;
  OwnerPolicy owner;
  bool operator==(const NodeSettings&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeSettings, (),
                      (name, cpus, memory_mib, gpus, gpu_memory_mib, share_gpus, scratch, tmp_mib,
                       cgroups, kill_grace, attributes, requirements, rank, software, benchmarks,
                       accounts, network, unconfined, isolation, criu, container_runtime,
                       first_guest_uid, last_guest_uid, cache_mib, address, health_check, checks,
                       owner))

struct Settings {
  SiteSettings site;
  NodeSettings node;
  Policy policy;
};
BOOST_DESCRIBE_STRUCT(Settings, (), (site, node, policy))

// What `sheaf up` remembers. Its options win over the file.
struct UpOptions {
  int version = 1;
  std::string config;  // An absolute path, or empty.
  std::string name;
  std::optional<int> cpus;
  std::optional<std::int64_t> memory_mib;
  std::optional<int> gpus;
  std::string listen;
  std::vector<NamedValue> attributes;
  bool agent = true;
  Settings settings;  // What all that came to, and so what the daemons read.
};
BOOST_DESCRIBE_STRUCT(UpOptions, (),
                      (version, config, name, cpus, memory_mib, gpus, listen, attributes, agent,
                       settings))

inline constexpr int kMostGpus = 1024;

// Errors name the file and line, and for an unknown key the nearest known one.
[[nodiscard]] Result<Settings> parse_config(std::string_view text, const std::string& file);

[[nodiscard]] Result<Settings> read_config(const std::string& path);

// Reads the file that the options name, and applies the others to it.
[[nodiscard]] Result<Settings> resolve_settings(const UpOptions& options);

// The defaults, if nothing has been remembered.
[[nodiscard]] Result<UpOptions> recall_options(const Home& home);
[[nodiscard]] Result<void> remember_options(const Home& home, const UpOptions& options);

}  // namespace sheaf
