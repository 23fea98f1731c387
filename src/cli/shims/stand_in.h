// stand_in.h: Sheaf's stand-ins for other systems' commands, each a translation onto the API.
//
// A stand-in prints what the real command would, and gives its exit status. An error that it
// returns is printed after its name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "formats/options.h"

namespace sheaf::cli::shims {

struct Use {
  std::string_view name;  // "sbatch"
  std::span<const std::string> words;
  std::vector<std::string> ignore;  // Options with no effect that it may accept, without dashes.

  [[nodiscard]] bool may_ignore(std::string_view option) const;
};

// The hint for an option that is refused because it would have no effect.
[[nodiscard]] std::string how_to_ignore(std::string_view option);

[[nodiscard]] Result<int> sbatch(const Use& use);
[[nodiscard]] Result<int> srun(const Use& use);
[[nodiscard]] Result<int> squeue(const Use& use);
[[nodiscard]] Result<int> sacct(const Use& use);
[[nodiscard]] Result<int> sacctmgr(const Use& use);
[[nodiscard]] Result<int> scancel(const Use& use);
[[nodiscard]] Result<int> sinfo(const Use& use);
[[nodiscard]] Result<int> scontrol(const Use& use);

[[nodiscard]] Result<int> pbs_qsub(const Use& use);
[[nodiscard]] Result<int> pbs_qstat(const Use& use);
[[nodiscard]] Result<int> pbs_qdel(const Use& use);

[[nodiscard]] Result<int> gridengine_qsub(const Use& use);
[[nodiscard]] Result<int> gridengine_qstat(const Use& use);
[[nodiscard]] Result<int> gridengine_qdel(const Use& use);

[[nodiscard]] Result<int> bsub(const Use& use);
[[nodiscard]] Result<int> bjobs(const Use& use);
[[nodiscard]] Result<int> bkill(const Use& use);

[[nodiscard]] Result<int> condor_submit(const Use& use);
[[nodiscard]] Result<int> condor_q(const Use& use);
[[nodiscard]] Result<int> condor_rm(const Use& use);

// How each of the scripts begins, and is told from a real command.
inline constexpr std::string_view kStandInHeader =
    "#!/bin/sh\n# A stand-in, written by `sheaf shims`.\n";

[[nodiscard]] bool is_stand_in(const std::string& path);
// Whether the first program of that name on PATH is a stand-in.
[[nodiscard]] bool is_stood_in_for(std::string_view name);
// The first that is not.
[[nodiscard]] std::optional<std::string> real_program(std::string_view name);

// The values of every such option, unsplit.
[[nodiscard]] std::vector<std::string> values_of(const ParsedWords& words, std::string_view option);
// The items of every such option's comma-separated value. An empty value is an item that nothing
// matches, or an unset shell variable would widen a choice to all jobs.
[[nodiscard]] std::vector<std::string> listed(const ParsedWords& words, std::string_view option);

}  // namespace sheaf::cli::shims
