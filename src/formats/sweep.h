// sweep.h: turns --each, a table or a pattern of file names, into an array with a row for each
// task.
#pragma once

#include <vector>

#include "formats/wishes.h"

namespace sheaf {

// Sets the array and the columns, and rewrites each placeholder in the arguments and paths to the
// exact name of its column. Needs the job's directory to be final.
[[nodiscard]] Result<std::vector<SweepRow>> read_sweep(Wishes& wishes, std::string_view script);

}  // namespace sheaf
