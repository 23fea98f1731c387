// request.h: what one task asks for, and amounts of the things that nodes have.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/time.h"
#include "model/checkpoint.h"
#include "model/container.h"
#include "model/named_value.h"

namespace sheaf {

// Parts of a GPU are counted in thousandths.
inline constexpr int kWholeGpu = 1000;

// A job's limit holds on a machine with this score, and scales elsewhere.
struct Benchmark {
  std::string name;
  double score = 1;
  std::optional<Seconds> time;  // The limit as it was asked for.
  double pace = 1;              // How many times as long the job takes here. The site fills it in.
  auto operator<=>(const Benchmark&) const = default;
};
BOOST_DESCRIBE_STRUCT(Benchmark, (), (name, score, time, pace))

// Which sites may run a job, by the names that they have where it waits.
struct SiteWishes {
  std::vector<std::string> only;  // If any are named.
  std::vector<std::string> never;
  std::vector<std::string> preferred;
  std::vector<std::string> sealed_to;  // If any are named, no others can read it.
  bool must_leave = false;             // These rule out the site itself, which fills it in.
  auto operator<=>(const SiteWishes&) const = default;
};
BOOST_DESCRIBE_STRUCT(SiteWishes, (), (only, never, preferred, sealed_to, must_leave))

// A job moves when it has been kept from this much of its CPUs for so long.
struct CpuShare {
  int percent = 0;
  Seconds over{60};
  auto operator<=>(const CpuShare&) const = default;
};
BOOST_DESCRIBE_STRUCT(CpuShare, (), (percent, over))

struct Request {
  int nodes = 1;
  int ranks = 1;  // Over all nodes. The script itself runs once.
  int cpus_per_rank = 1;
  // Memory, GPUs and scratch space are per node. Empty means not asked for, and not limited.
  std::optional<std::int64_t> memory_mib;
  int gpus = 0;
  std::string gpu_type;  // Part of a model name, in any case.
  // Of each card, on a node that shares them. 0 for as much as `gpu_memory_mib` takes.
  int gpu_permille = kWholeGpu;
  std::optional<std::int64_t> gpu_memory_mib;  // On each card.
  std::optional<std::int64_t> tmp_mib;
  std::optional<Seconds> time;
  bool exclusive = false;             // Takes all of the node's CPUs.
  bool all_memory = false;            // Takes all of the node's memory.
  std::vector<std::string> on_nodes;  // If any are named, only these.
  std::vector<std::string> not_on_nodes;
  std::vector<std::string> pools;  // If any are named, only these.
  std::vector<std::string> software;
  std::vector<NamedCount> licences;  // In order, and in lower case.
  // ClassAd expressions, and attributes of the job's own for them and a node's to refer to.
  std::string requirements;
  std::string rank;
  std::vector<NamedValue> attributes;
  bool interactive = false;   // Its streams lead to a client, without which it is cancelled.
  bool portable = false;      // Carries its files. Otherwise it runs in place.
  bool uses_web = false;      // Has inputs, outputs or images that are URLs.
  bool needs_porter = false;  // For its conda environment, its build or its uploads.
  ImageKind image = ImageKind::none;
  std::int64_t inputs_mib = 0;  // Of the task that has the most. The site fills it in.
  std::optional<Benchmark> benchmark;
  SiteWishes sites;
  std::optional<Checkpointing> checkpoint;
  std::optional<CpuShare> min_cpu_share;

  [[nodiscard]] double pace() const { return benchmark ? benchmark->pace : 1; }
  [[nodiscard]] int cpus_per_node() const { return (ranks + nodes - 1) / nodes * cpus_per_rank; }
  [[nodiscard]] int cpus() const { return ranks * cpus_per_rank; }
  // Where the ranks do not divide evenly, the first nodes have one more.
  [[nodiscard]] int ranks_on(int node) const {
    return ranks / nodes + (node < ranks % nodes ? 1 : 0);
  }
  bool operator==(const Request&) const = default;
  auto operator<=>(const Request&) const = default;
};
BOOST_DESCRIBE_STRUCT(Request, (),
                      (nodes, ranks, cpus_per_rank, memory_mib, gpus, gpu_type, gpu_permille,
                       gpu_memory_mib, tmp_mib, time, exclusive, all_memory, on_nodes, not_on_nodes,
                       pools, software, licences, requirements, rank, attributes, interactive,
                       portable, uses_web, needs_porter, image, inputs_mib, benchmark, sites,
                       checkpoint, min_cpu_share))

struct Resources {
  int cpus = 0;
  std::int64_t memory_mib = 0;
  int gpus = 0;
  std::int64_t tmp_mib = 0;

  // An amount of zero fits anywhere, even where a shrunken node has left a debt.
  [[nodiscard]] bool covers(const Resources& need) const {
    const auto enough = [](auto have, auto want) { return want == 0 || have >= want; };
    return enough(cpus, need.cpus) && enough(memory_mib, need.memory_mib) &&
           enough(gpus, need.gpus) && enough(tmp_mib, need.tmp_mib);
  }
  Resources operator+(const Resources& other) const {
    return {cpus + other.cpus, memory_mib + other.memory_mib, gpus + other.gpus,
            tmp_mib + other.tmp_mib};
  }
  Resources operator-(const Resources& other) const {
    return {cpus - other.cpus, memory_mib - other.memory_mib, gpus - other.gpus,
            tmp_mib - other.tmp_mib};
  }
  [[nodiscard]] Resources times(int count) const {
    return {cpus * count, memory_mib * count, gpus * count, tmp_mib * count};
  }
  [[nodiscard]] Resources divided_by(int count) const {
    return {cpus / count, memory_mib / count, gpus / count, tmp_mib / count};
  }
  bool operator==(const Resources&) const = default;
};
BOOST_DESCRIBE_STRUCT(Resources, (), (cpus, memory_mib, gpus, tmp_mib))

// What an attempt or a slot has on one node.
struct Allotment {
  NodeId node{};
  Resources granted;
  std::vector<std::string> gpu_ids;
};
BOOST_DESCRIBE_STRUCT(Allotment, (), (node, granted, gpu_ids))

}  // namespace sheaf
