// engine_config.h: the keys of a configuration file that concern engines.
#pragma once

#include "formats/config.h"
#include "formats/toml_keys.h"

namespace sheaf {

// One [[engine]]. `more` are its keys that a node has too.
[[nodiscard]] Result<void> read_engine(const toml::node& table, const keys::Place& place,
                                       EngineSettings& engine, std::vector<keys::Key> more);
// A queue's [queue.engine.NAME] tables.
[[nodiscard]] Result<void> read_targets(const toml::node& value, const keys::Place& place,
                                        std::vector<EngineTarget>& targets);
// What the engines, the queues and the site's other settings say of each other.
[[nodiscard]] Result<void> check_engines(const Settings& settings);

}  // namespace sheaf
