// agent.h: the daemon that offers this machine to its site.
#pragma once

#include "agent/pilot.h"
#include "base/result.h"
#include "formats/config.h"
#include "formats/home.h"
#include "net/loop.h"

namespace sheaf::agent {

// Calls `ready` once it has started, and returns when the loop is stopped. Jobs carry on without
// it. SIGHUP makes it dial a site that it has lost at once.
[[nodiscard]] Result<void> run(net::Loop& loop, const Home& home, const NodeSettings& settings,
                               const net::Task& ready, const PilotBrief* pilot = nullptr);

}  // namespace sheaf::agent
