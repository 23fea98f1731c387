// node.h: a machine as its agent describes it.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/container.h"
#include "model/request.h"

namespace sheaf {

struct Gpu {
  std::string id;     // As CUDA_VISIBLE_DEVICES names it.
  std::string model;  // Empty when unknown.
  std::optional<std::int64_t> memory_mib;
  bool operator==(const Gpu&) const = default;
};
BOOST_DESCRIBE_STRUCT(Gpu, (), (id, model, memory_mib))

// How well a node keeps a portable job from its own files and from other jobs, weakest first.
enum class Isolation : std::uint8_t { none, landlock, user_namespaces, own_uid };
BOOST_DESCRIBE_ENUM(Isolation, none, landlock, user_namespaces, own_uid)

// When a portable job may use the node's network: never, for its URLs alone, or at any time.
enum class Network : std::uint8_t { none, staging, all };
BOOST_DESCRIBE_ENUM(Network, none, staging, all)

// Whose jobs an agent can run, and its owner lets it.
struct Access {
  bool accounts = false;                  // Runs in-place jobs, under their submitters' accounts.
  bool root_account = false;              // Even uid 0, which only a site's own agent does.
  std::optional<std::uint32_t> only_uid;  // The one account of an agent that is not root.
  Isolation isolation = Isolation::none;
  bool unconfined = false;  // Runs anybody's portable jobs although it has no isolation.
  Network network = Network::none;
  bool has_criu = false;  // It can checkpoint a portable job transparently.
  Runtime container_runtime = Runtime::none;
  bool operator==(const Access&) const = default;
};
BOOST_DESCRIBE_STRUCT(Access, (),
                      (accounts, root_account, only_uid, isolation, unconfined, network, has_criu,
                       container_runtime))

struct NodeSpec {
  std::string name;
  int cpus = 0;
  std::int64_t memory_mib = 0;
  std::int64_t tmp_mib = 0;
  std::optional<std::int64_t> cache_mib;  // For portable jobs' inputs.
  std::vector<Gpu> gpus;
  bool share_gpus = false;  // Jobs that ask for part of a card may have one together.
  std::string containment;
  bool samples_memory = false;  // No cgroup limits it.
  std::string version;
  Access access;
  std::vector<std::string> software;
  int speed = 0;  // Of one core, as measured. Twice the score is twice as fast.
  std::vector<Score> benchmarks;
  // ClassAd expressions: what the agent found out or its owner declared, and the owner's wishes.
  std::vector<NamedValue> attributes;
  std::string requirements;
  std::string rank;
  bool reads_jobs = false;  // Its owner's policy needs each job's ad.

  [[nodiscard]] Resources capacity() const {
    return {cpus, memory_mib, static_cast<int>(gpus.size()), tmp_mib};
  }
  bool operator==(const NodeSpec&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeSpec, (),
                      (name, cpus, memory_mib, tmp_mib, cache_mib, gpus, share_gpus, containment,
                       samples_memory, version, access, software, speed, benchmarks, attributes,
                       requirements, rank, reads_jobs))

// An engine has a record of its own among the nodes, with no CPUs, which holds its attempts.
enum class NodeKind : std::uint8_t { agent, engine, engine_node, pilot };
BOOST_DESCRIBE_ENUM(NodeKind, agent, engine, engine_node, pilot)

// What the site says of a node, which its agent has no say in.
struct Enrolment {
  std::string name;  // Empty for the site's own node, which names itself.
  std::string pool;
  std::string domain;  // Nodes of one domain share files and accounts. Empty for none.
  std::string owner;   // The user whose jobs it may run unconfined.
  NodeKind kind = NodeKind::agent;
  std::string engine;
  std::vector<std::string> partitions;  // The engine's.
  bool operator==(const Enrolment&) const = default;
};
BOOST_DESCRIBE_STRUCT(Enrolment, (), (name, pool, domain, owner, kind, engine, partitions))

// The domain of the site's own machine, and so of the jobs that are submitted there.
inline constexpr std::string_view kSiteDomain = "site";
inline constexpr std::string_view kDefaultPool = "default";

// What changes from minute to minute.
struct Readings {
  double load = 0;
  std::int64_t free_disk_mib = 0;
  Seconds utc_offset{};  // Of its own time zone.
  bool operator==(const Readings&) const = default;
};
BOOST_DESCRIBE_STRUCT(Readings, (), (load, free_disk_mib, utc_offset))

// One of a node's periodic checks that has failed.
struct Symptom {
  std::string check;
  std::string message;
  bool is_disk = false;
  bool operator==(const Symptom&) const = default;
};
BOOST_DESCRIBE_STRUCT(Symptom, (), (check, message, is_disk))

// What keeps a node from offering all that it has, for now.
struct Health {
  std::string fault;                   // Why it can start nothing, such as a full disk.
  std::vector<std::string> busy_gpus;  // In use by programs that Sheaf did not start.
  std::vector<Symptom> failing;
  bool operator==(const Health&) const = default;
};
BOOST_DESCRIBE_STRUCT(Health, (), (fault, busy_gpus, failing))

}  // namespace sheaf
