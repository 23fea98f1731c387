// become.h: replaces this process with another program, such as the keeper inside a job.
#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "formats/options.h"

namespace sheaf::cli {

// "--name=value", or "--name".
[[nodiscard]] std::string spelled(const GivenOption& given);

// Then `sheaf run` starts ranks, and not a job.
[[nodiscard]] bool is_in_a_job();

// These return only if they fail.
[[nodiscard]] tl::unexpected<Error> become(const std::string& program,
                                           std::span<const std::string> words);
// The keeper has the code for that, so that it works where this program is not.
[[nodiscard]] tl::unexpected<Error> become_ranks(const ParsedWords& words);

}  // namespace sheaf::cli
