// invariants.h: what is true of the core's state between any two inputs.
#pragma once

#include <string>

#include "core/site_state.h"

namespace sheaf::core {

void expect_sound(const SiteState& state, Instant now);

// All that must survive a restart, as text.
[[nodiscard]] std::string portrait(const SiteState& state);

}  // namespace sheaf::core
