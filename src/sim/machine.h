// machine.h: the nodes that a trace is replayed on.
#pragma once

#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/policy.h"
#include "model/records.h"
#include "sim/owners.h"
#include "sim/stint.h"

namespace sheaf::sim {

class Machine {
 public:
  // So many CPUs, any of which a job may have. They are in no pool and have no attributes, so what
  // a policy or a job says of pools, nodes, memory and GPUs is left out.
  [[nodiscard]] static Machine of_cpus(int cpus);
  // Each is "[POOL=]COUNTxCPUS[:MEMORY[:GPUS]]". Memory and GPUs count only if some node has them.
  [[nodiscard]] static Result<Machine> described(const std::vector<std::string>& kinds);
  // A site's own.
  [[nodiscard]] static Machine of_nodes(std::vector<NodeRecord> nodes);

  [[nodiscard]] const std::vector<NodeRecord>& nodes() const { return nodes_; }
  [[nodiscard]] std::int64_t cpus() const;

  // Makes its jobs portable, with limits that hold at this speed and scale at any other.
  void set_speed(double speed);

  std::vector<Habits> owners;    // Of the nodes that are lent.
  std::optional<Saving> saving;  // Makes every job checkpoint.

  // Without what this machine cannot tell.
  [[nodiscard]] Policy fitted(Policy policy) const;
  [[nodiscard]] Terms fitted(Terms terms) const;

 private:
  enum class Detail : std::uint8_t { cpus, sizes, real };

  [[nodiscard]] Terms simplified(Terms terms) const;

  std::vector<NodeRecord> nodes_;
  Detail detail_ = Detail::cpus;
  std::optional<double> speed_;
  bool has_memory_ = false;
  bool has_gpus_ = false;
};

}  // namespace sheaf::sim
