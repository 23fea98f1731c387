// up_options.h: the options of `sheaf up` and `sheaf join` that an installation remembers.
#pragma once

#include <vector>

#include "formats/config.h"
#include "formats/options.h"

namespace sheaf::cli {

// Those that describe this machine, which both commands take.
[[nodiscard]] std::vector<Option> with_node_options(std::vector<Option> others);

// Reads the configuration file, and changes nothing.
[[nodiscard]] Result<UpOptions> with_changes(UpOptions options, const ParsedWords& words);

// Where an option from an earlier command keeps the file, or [owner] an option, from its effect.
[[nodiscard]] std::vector<std::string> overridden_settings(const UpOptions& options,
                                                           const ParsedWords& words);

// With the addresses that `sheaf up` has settled, which never read as they were written.
[[nodiscard]] Settings with_addresses_of(const Settings& used, Settings read);

// Tries what the new settings need of the machine, so that a daemon is not stopped for nothing.
[[nodiscard]] Result<void> try_out(const UpOptions& before, UpOptions& after);

// Puts the configuration file's name before the message, if there is one.
[[nodiscard]] Error blame_config(const UpOptions& options, Error error);

}  // namespace sheaf::cli
