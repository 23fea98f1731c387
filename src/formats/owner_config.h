// owner_config.h: the [owner] table of an agent's configuration, and its presets.
#pragma once

#include "formats/toml_keys.h"
#include "model/owner.h"

namespace sheaf {

[[nodiscard]] Result<void> read_owner(const toml::node& table, const keys::Place& place,
                                      OwnerPolicy& policy);

}  // namespace sheaf
