// monitoring_config.h: the keys of a configuration file for notices and for nodes' checks.
#pragma once

#include "formats/config.h"
#include "formats/toml_keys.h"

namespace sheaf {

[[nodiscard]] Result<void> read_notify(const toml::node& table, const keys::Place& place,
                                       NotifySettings& notify);
[[nodiscard]] Result<void> read_check(const toml::node& table, const keys::Place& place,
                                      std::vector<NodeCheck>& checks);

}  // namespace sheaf
