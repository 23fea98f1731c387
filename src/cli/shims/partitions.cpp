#include "cli/shims/partitions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/shims/slurm_words.h"

namespace sheaf::cli::shims::slurm {

Result<std::vector<Partition>> partitions_of(Client& client) {
  auto nodes = SHEAF_TRY(client.get<std::vector<NodeView>>("/v1/nodes"));
  std::erase_if(nodes, [](const NodeView& it) { return it.kind == NodeKind::engine; });
  std::ranges::sort(nodes, {}, [](const NodeView& it) {
    const std::string_view name = it.name;
    return std::tuple(stem_of(name), name.size(), name);
  });
  std::vector<Partition> partitions;
  bool has_default = false;
  for (const QueueView& queue : SHEAF_TRY(client.get<std::vector<QueueView>>("/v1/queues"))) {
    Partition& partition = partitions.emplace_back(Partition{queue});
    partition.is_default = queue.automatic && queue.may_submit && !std::exchange(has_default, true);
    std::ranges::copy_if(nodes, std::back_inserter(partition.nodes),
                         [&](const NodeView& it) { return is_among(queue.pools, it.pool); });
  }
  return partitions;
}

NodeStanding standing_of(const NodeView& node) {
  if (node.state == NodeState::down) return {5, "down", "down", false};
  if (node.state == NodeState::drained || node.state == NodeState::owner)
    return node.running > 0 ? NodeStanding{0, "drng", "draining", false}
                            : NodeStanding{1, "drain", "drained", false};
  if (node.allocated.cpus == 0) return {4, "idle", "idle"};
  return node.allocated.cpus < node.cpus ? NodeStanding{2, "mix", "mixed"}
                                         : NodeStanding{3, "alloc", "allocated"};
}

std::string names_of(const std::vector<NodeView>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeView& node : nodes) names.push_back(node.name);
  return host_list(names);
}

std::string gres_of(const NodeView& node) {
  return or_null(node.gpus.empty() ? "" : fmt::format("gpu:{}", node.gpus.size()));
}

std::string features_of(const NodeView& node) {
  std::vector<std::string> names;
  for (const auto& [name, value] : node.attributes) {
    if (lower(value) == "true") names.push_back(name);
  }
  return or_null(join(names, ","));
}

}  // namespace sheaf::cli::shims::slurm
