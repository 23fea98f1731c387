// outputs.h: settles a job's input, output and error paths as patterns in sbatch's notation.
#pragma once

#include "formats/wishes.h"

namespace sheaf {

// Needs the directory and the array to be final.
void settle_paths(Wishes& wishes);

}  // namespace sheaf
