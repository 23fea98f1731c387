// slurm_values.h: handlers for those of sbatch's options whose values have a grammar of their own.
#pragma once

#include <string_view>

#include "formats/wishes.h"

namespace sheaf::slurm {

// "afterok:20:21,afterany:23_4", or with ? between the conditions.
[[nodiscard]] Result<void> set_dependencies(Wishes& wishes, std::string_view value);
// "B:USR1@90"
[[nodiscard]] Result<void> set_signal(Wishes& wishes, std::string_view value);
// "ALL,A=1,B"
[[nodiscard]] Result<void> set_export(Wishes& wishes, std::string_view value);
// "gpu:a100:2"
[[nodiscard]] Result<void> set_gres(Wishes& wishes, std::string_view value);

[[nodiscard]] Result<void> ask_gpus(Wishes& wishes, std::string_view value, Per per);
[[nodiscard]] Result<void> ask_memory(Wishes& wishes, std::string_view value, Per per);

}  // namespace sheaf::slurm
