// children.h: the jobs that jobs submit, as the client makes, awaits and shows them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/client.h"

namespace sheaf::cli {

// For portable jobs whose inputs have been read, which together are one submission. In a job, the
// key is the one that an earlier attempt gave to the same, so that no child runs twice.
[[nodiscard]] std::string key_for(const Client& client, std::span<const Submission> jobs);

[[nodiscard]] Result<std::vector<JobView>> children_of(Client& client, const JobView& job);

}  // namespace sheaf::cli
