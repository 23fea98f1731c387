// result_folders.h: the folders that a portable job expects to find, to write its results into.
#pragma once

#include <vector>

#include "formats/draft.h"

namespace sheaf {

// Adds, as an empty input, each result's folder that the submitter has and that an argument leads
// into, as in `solve -o results/a.txt`. Any other may be for the job's own `mkdir` to make.
void add_result_folders(const Program& program, std::vector<LocalInput>& inputs);

}  // namespace sheaf
