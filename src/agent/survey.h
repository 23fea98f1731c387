// survey.h: measures what this machine has to offer, where the settings do not say.
#pragma once

#include <string>
#include <vector>

#include "exec/containment.h"
#include "formats/config.h"
#include "model/node.h"

namespace sheaf::agent {

// Without `access`, which trials.h finds.
[[nodiscard]] NodeSpec survey(const NodeSettings& settings, const std::string& scratch,
                              const Containment& containment);

// What an ordinary user could still write there.
[[nodiscard]] std::int64_t free_mib(const std::string& folder);

// The cores to pin attempts to. None if there are fewer than the node offers and a quota can do the
// job instead, because pinned jobs that share a core cannot move to an idle one.
[[nodiscard]] std::vector<int> cores_to_pin(const NodeSpec& spec, const Containment& containment);

}  // namespace sheaf::agent
