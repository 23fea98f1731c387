// pid_file.h: says whether a daemon is running by the lock that it holds, so a stale file or a
// reused process id never misleads.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/posix.h"

namespace sheaf {

// Writes this process's id. The lock lasts as long as the descriptor.
[[nodiscard]] Result<Fd> claim_pid_file(const std::string& path);

// Never call this from the process that holds the lock: closing the file would release it.
[[nodiscard]] std::optional<pid_t> pid_file_holder(const std::string& path);

}  // namespace sheaf
