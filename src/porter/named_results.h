// named_results.h: what the results that a job names mean for the other paths in its directory.
#pragma once

#include <string>

#include "model/execution.h"

namespace sheaf::porter {

// Whether a task would bring this file back to the same path only because it lies in a named
// folder or matches a pattern. An untouched one must stay, or it would undo another task's work.
[[nodiscard]] bool returns_among_others(const Invocation& job, const std::string& path);

}  // namespace sheaf::porter
