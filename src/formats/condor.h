// condor.h: reads an HTCondor submit file as one job, or as one array of all the jobs it queues.
#pragma once

#include "formats/text_file.h"
#include "formats/wishes.h"

namespace sheaf::condor {

// Each command is honoured, warned about or refused. The arguments that the job has already are
// taken for NAME=value macros, as condor_submit takes them.
[[nodiscard]] Result<void> read_submit_file(const TextFile& file, Wishes& wishes);

}  // namespace sheaf::condor
