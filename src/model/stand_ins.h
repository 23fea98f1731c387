// stand_ins.h: what keeps Sheaf's stand-ins for sbatch and the like apart from a real engine.
#pragma once

#include <string_view>

namespace sheaf {

// A site sets this variable for each engine command that it runs. A stand-in that finds it set
// hands over to the real command, even when an administrator's wrapper has called it.
inline constexpr std::string_view kEngineCall = "SHEAF_ENGINE_CALL";

// The attribute of a job whose srun is the stand-in. Inside a real Slurm it keeps Sheaf's SLURM_*
// variables, since its submitter knows it by Sheaf's id.
inline constexpr std::string_view kUsesStandIns = "UsesStandIns";

}  // namespace sheaf
