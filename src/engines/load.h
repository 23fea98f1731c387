// load.h: sums up a poll for the scheduler: what the engine has, and when its own users leave it
// free. Pure.
#pragma once

#include <map>
#include <string>

#include "engines/engine.h"
#include "formats/config.h"

namespace sheaf::engines {

// By tag. An attempt has what it takes of each node. A pilot has nothing, because the scheduler
// must count it as it counts a stranger's job.
using OwnJobs = std::map<std::string, std::optional<Resources>, std::less<>>;

// `attributes` are taken to hold for every node.
[[nodiscard]] EngineReport report_of(const Inventory& inventory, const std::vector<Job>& jobs,
                                     const OwnJobs& own, const EngineSettings& settings,
                                     const std::vector<NamedValue>& attributes, Instant now);

}  // namespace sheaf::engines
