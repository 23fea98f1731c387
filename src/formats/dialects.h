// dialects.h: the options of each batch system whose scripts Sheaf runs. Each has its own source.
#pragma once

#include "formats/rulebook.h"
#include "formats/values.h"

namespace sheaf {

// These are also the options of `sheaf submit`.
[[nodiscard]] const Rulebook& slurm_rules();
[[nodiscard]] const Rulebook& pbs_rules();
[[nodiscard]] const Rulebook& lsf_rules();
[[nodiscard]] const Rulebook& gridengine_rules();

// Slurm's, for a dialect that has none.
[[nodiscard]] const Rulebook& rules_of(Dialect dialect);

// What holds in that dialect unless an option says otherwise.
void adopt_defaults(Dialect dialect, Wishes& wishes);

// Applies the submitter's SBATCH_* variables.
[[nodiscard]] Result<void> apply_sbatch_variables(Wishes& wishes);

// What follows from a script's directives taken together.
void conclude(Dialect dialect, Wishes& wishes);
void conclude_lsf(Wishes& wishes);
void conclude_gridengine(Wishes& wishes);

}  // namespace sheaf
