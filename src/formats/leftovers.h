// leftovers.h: keeps what earlier runs left in a job's own directory from being sent as input.
#pragma once

#include <vector>

#include "formats/wishes.h"

namespace sheaf {

// The job's inputs. If its whole directory is one, then without the files that have the names of
// its logs or of default ones, and for a job directory without output/.
[[nodiscard]] std::vector<LocalInput> without_leftovers(const Wishes& wishes);

}  // namespace sheaf
