// site.h: the daemon that keeps a site's jobs and serves its API.
#pragma once

#include "base/result.h"
#include "formats/config.h"
#include "formats/home.h"
#include "net/loop.h"

namespace sheaf::site {

// Calls `ready` once it listens, and returns when the loop is stopped. With `stopping` it starts no
// jobs, which lets `sheaf down --cancel` reach those that outlived their daemons.
[[nodiscard]] Result<void> run(net::Loop& loop, const Home& home, SiteSettings settings,
                               Policy policy, bool stopping, const net::Task& ready);

}  // namespace sheaf::site
