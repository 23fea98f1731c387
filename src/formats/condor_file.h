// condor_file.h: the statements of an HTCondor submit file: macros, if, include and queue.
#pragma once

#include <functional>

#include "formats/condor_macros.h"
#include "formats/text_file.h"

namespace sheaf::condor {

// By its content. A shell script never is one, even if it writes one.
[[nodiscard]] bool is_submit_file(std::string_view text);

// Calls `take_job` for each job that the file queues, with the macros as that job sees them. Errors
// name their line; those of `take_job` are passed on as they are.
[[nodiscard]] Result<void> read_statements(const TextFile& file, Macros& macros, Wishes& wishes,
                                           const std::function<Result<void>()>& take_job);

}  // namespace sheaf::condor
