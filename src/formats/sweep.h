// sweep.h: turns --each, a table or a pattern of file names, into an array with a row per task.
#pragma once

#include "formats/wishes.h"

namespace sheaf {

// Sets the array, the columns and the rows, and rewrites each placeholder in the arguments and
// paths to the exact name of its column. Needs the job's directory to be final.
[[nodiscard]] Result<void> read_sweep(Wishes& wishes);

}  // namespace sheaf
