// portal_config.h: the keys of a configuration file for the portal and its application forms.
#pragma once

#include "formats/config.h"
#include "formats/toml_keys.h"

namespace sheaf {

[[nodiscard]] Result<void> read_portal(const toml::node& table, const keys::Place& place,
                                       PortalSettings& portal);
[[nodiscard]] Result<void> read_form(const toml::node& table, const keys::Place& place,
                                     std::vector<Form>& forms);

}  // namespace sheaf
