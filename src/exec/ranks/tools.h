// tools.h: the commands that a job has on every node. They are `sheaf-keeper` under other names,
// so that they work in a sandbox and on an engine's nodes too.
//
// Each gives its exit status.
#pragma once

#include <span>
#include <string>

#include "base/result.h"

namespace sheaf::keeper {

// sheaf-rsh [OPTIONS] NODE [OPTIONS] COMMAND...
[[nodiscard]] Result<int> remote_shell(std::span<const std::string> words);

// sheaf run [OPTIONS] COMMAND...
[[nodiscard]] Result<int> run_ranks(std::span<const std::string> words);

// Every part of a co-allocation calls it. The first runs the command, with all parts' nodes.
[[nodiscard]] Result<int> span_parts(std::span<const std::string> command);

}  // namespace sheaf::keeper
