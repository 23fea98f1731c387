// units.h: the systemd units that run the system's daemons, where Sheaf has been installed with
// them.
#pragma once

#include "base/result.h"
#include "formats/home.h"

namespace sheaf::cli {

// Whether there is a unit for this installation and this very program.
[[nodiscard]] bool has_unit(const Home& home, Daemon daemon);

// Both last over a reboot. The first returns when the daemon is ready, or with what stopped it.
[[nodiscard]] Result<void> start_unit(Daemon daemon);
[[nodiscard]] Result<void> stop_unit(Daemon daemon);

}  // namespace sheaf::cli
