// node_views.h: nodes as users see them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/site_state.h"
#include "model/node_control.h"

namespace sheaf::core {

// Letter case does not matter. The error offers the nearest name.
[[nodiscard]] Result<const sched::Host*> node_named(const SiteState& state, std::string_view name);

// Those that stand or fall with the node.
[[nodiscard]] std::vector<TaskRef> tasks_on(const SiteState& state, const sched::Host& host);

// "node c01 is drained by ana: new disks", of a node that is not usable.
[[nodiscard]] std::string trouble_with(const sched::Host& host);

[[nodiscard]] std::vector<NodeView> node_views(const SiteState& state, Instant now);
[[nodiscard]] NodeDetail node_detail(const SiteState& state, const sched::Host& host, Instant now);

}  // namespace sheaf::core
