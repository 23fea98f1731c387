// partitions.h: a site's queues and nodes, as Slurm would describe them.
#pragma once

#include <string>
#include <vector>

#include "cli/client.h"
#include "model/policy_views.h"

namespace sheaf::cli::shims::slurm {

struct Partition : QueueView {
  bool is_default = false;  // The first that would take the caller's job unasked.
  std::vector<NodeView> nodes;
};

[[nodiscard]] Result<std::vector<Partition>> partitions_of(Client& client);

struct NodeStanding {
  int order = 0;          // In a listing.
  std::string_view code;  // "alloc"
  std::string_view name;  // "allocated"
  bool is_usable = true;
};
[[nodiscard]] NodeStanding standing_of(const NodeView& node);

[[nodiscard]] std::string names_of(const std::vector<NodeView>& nodes);
[[nodiscard]] std::string gres_of(const NodeView& node);
// The attributes that are true, which is what --constraint asks for.
[[nodiscard]] std::string features_of(const NodeView& node);

}  // namespace sheaf::cli::shims::slurm
