#include "engines/commands.h"

#include <algorithm>
#include <array>

#include "base/posix.h"
#include "base/text.h"
#include "model/stand_ins.h"

namespace sheaf::engines {
namespace {

constexpr std::size_t kLongestComplaint = 600;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view it) { return text.starts_with(it); });
}

bool is_meddling(std::string_view variable) {
  if (starts_with_any(variable, {"SLURM_CONF", "SLURM_JWT="})) return false;
  return starts_with_any(variable, {"SLURM_", "SBATCH_", "SQUEUE_", "SINFO_", "SCANCEL_", "SACCT_",
                                    "LSB_BJOBS_", "LSB_NTRIES=", "TZ=", "LC_ALL=", "TMPDIR="});
}

std::string complaint_of(const Words& words, const Finished& finished) {
  std::vector<std::string> lines;
  for (const std::string_view line :
       split(trim(finished.errors).empty() ? finished.output : finished.errors, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  if (lines.empty()) return words.front() + " failed";
  return printable(join(lines, "; ").substr(0, kLongestComplaint));
}

}  // namespace

Result<std::string> Commands::ask(const Words& words, std::string_view input,
                                  std::initializer_list<std::string_view> passing) {
  Finished finished = SHEAF_TRY(run(words, input));
  if (finished.succeeded) return std::move(finished.output);
  const std::string said = lower(finished.errors + finished.output);
  const auto is_said = [&](std::string_view phrase) {
    return said.find(lower(phrase)) != std::string::npos;
  };
  // A command that dies without a word has refused nothing.
  const bool may_pass = trim(said).empty() || std::ranges::any_of(passing, is_said);
  return fail(may_pass ? ErrorCode::unreachable : ErrorCode::invalid,
              complaint_of(words, finished));
}

Result<void> Commands::order(const Words& words) {
  SHEAF_TRY(ask(words));
  return {};
}

RealCommands::RealCommands(std::vector<std::string> environment, Duration patience)
    : environment_(std::move(environment)), patience_(patience) {
  std::erase_if(environment_, is_meddling);
  // LSF's commands would otherwise try again until they are killed.
  environment_.insert(environment_.end(), {"TZ=UTC", "LC_ALL=C", "SLURM_TIME_FORMAT=%s",
                                           "LSB_NTRIES=1", std::string(kEngineCall) + "=1"});
}

Result<Finished> RealCommands::run(const Words& words, std::string_view input) {
  return run_to_end({.command = words, .environment = environment_}, input, patience_);
}

Instant RealCommands::now() const { return wall_clock(); }

std::vector<std::string> engine_variables(const std::vector<std::string>& all) {
  std::vector<std::string> kept;
  std::ranges::copy_if(all, std::back_inserter(kept), [](std::string_view variable) {
    return starts_with_any(variable, {"PATH=", "LD_LIBRARY_PATH=", "SLURM_CONF",
                                      "CONDOR_CONFIG=", "SGE_", "PBS_", "LSF_", "SHEAF_HOME="});
  });
  return kept;
}

}  // namespace sheaf::engines
