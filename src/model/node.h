// node.h: a machine as its agent describes it.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "model/request.h"

namespace sheaf {

struct Gpu {
  std::string id;     // As CUDA_VISIBLE_DEVICES names it.
  std::string model;  // Empty when unknown.
  bool operator==(const Gpu&) const = default;
};
BOOST_DESCRIBE_STRUCT(Gpu, (), (id, model))

struct NodeSpec {
  std::string name;
  int cpus = 0;
  std::int64_t memory_mib = 0;
  std::int64_t tmp_mib = 0;
  std::vector<Gpu> gpus;
  std::string containment;
  bool samples_memory = false;  // No cgroup limits it.
  std::string version;

  [[nodiscard]] Resources capacity() const {
    return {cpus, memory_mib, static_cast<int>(gpus.size()), tmp_mib};
  }
  bool operator==(const NodeSpec&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeSpec, (),
                      (name, cpus, memory_mib, tmp_mib, gpus, containment, samples_memory, version))

// What keeps a node from offering all that it has, for now.
struct Health {
  std::string fault;                   // Why it can start nothing, such as a full disk.
  std::vector<std::string> busy_gpus;  // In use by programs that Sheaf did not start.
  bool operator==(const Health&) const = default;
};
BOOST_DESCRIBE_STRUCT(Health, (), (fault, busy_gpus))

}  // namespace sheaf
