// `sheaf shims`: writes a script for each stand-in, and is what that script runs.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/become.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/shims/stand_in.h"
#include "formats/shell_text.h"
#include "formats/values.h"
#include "model/stand_ins.h"

namespace sheaf::cli {
namespace shims {
namespace {

struct StandIn {
  std::string_view system;
  std::string_view name;
  Result<int> (*run)(const Use&);
  int usage_status = 1;
  int failure_status = 1;

  [[nodiscard]] std::string key() const { return fmt::format("{}/{}", system, name); }
};

constexpr auto kStandIns = std::to_array<StandIn>({
    {"slurm", "sbatch", sbatch, 255},
    {"slurm", "srun", srun, 255},
    {"slurm", "squeue", squeue},
    {"slurm", "sacct", sacct},
    {"slurm", "sacctmgr", sacctmgr},
    {"slurm", "scancel", scancel},
    {"slurm", "sinfo", sinfo},
    {"slurm", "scontrol", scontrol},
    {"pbs", "qsub", pbs_qsub, 2},
    {"pbs", "qstat", pbs_qstat, 2},
    {"pbs", "qdel", pbs_qdel, 2},
    {"gridengine", "qsub", gridengine_qsub, 2},
    {"gridengine", "qstat", gridengine_qstat},
    {"gridengine", "qdel", gridengine_qdel},
    {"lsf", "bsub", bsub, 255, 255},
    {"lsf", "bjobs", bjobs, 255, 255},
    {"lsf", "bkill", bkill, 255, 255},
    {"htcondor", "condor_submit", condor_submit},
    {"htcondor", "condor_q", condor_q},
    {"htcondor", "condor_rm", condor_rm},
});

Result<int> become_real_program(const Use& use) {
  const std::optional<std::string> program = real_program(use.name);
  if (!program) {
    return invalid(fmt::format("the site's PATH has only Sheaf's stand-in for {}", use.name),
                   "an engine needs the real one");
  }
  std::vector<std::string> words{*program};
  words.insert(words.end(), use.words.begin(), use.words.end());
  return become(*program, words);
}

Result<int> answer(const StandIn& stand_in, const Use& use) {
  if (!environment_variable(std::string(kEngineCall).c_str()).empty())
    return become_real_program(use);
  const std::string only = use.words.size() == 1 ? use.words.front() : "";
  if (is_one_of(only, "--help -help --usage")) {
    fmt::print("This {} is Sheaf's stand-in. The manual's page on stand-ins lists what it takes.\n",
               use.name);
    return 0;
  }
  if (stand_in.system == "slurm" && is_one_of(only, "--version -V")) {
    // Programs choose their options by it.
    fmt::print("slurm 22.05.8 (Sheaf {})\n", SHEAF_VERSION);
    return 0;
  }
  return stand_in.run(use);
}

Result<Exit> stand_in_for(const std::string& key, const ParsedWords& words) {
  const auto* const found = std::ranges::find(kStandIns, key, &StandIn::key);
  if (found == kStandIns.end()) {
    return fail(ErrorCode::usage, "there is no stand-in " + in_quotes(key),
                "`sheaf shims DIR` writes those that this version has");
  }
  const Result<int> status = answer(*found, {found->name, words.operands, listed(words, "ignore")});
  if (status) return static_cast<Exit>(*status);
  const Error& error = status.error();
  fmt::print(stderr, "{}: error: {}{}{}\n", found->name, printable(error.message),
             error.hint.empty() ? "" : "; ", printable(error.hint));
  return static_cast<Exit>(error.code == ErrorCode::usage ? found->usage_status
                                                          : found->failure_status);
}

Result<std::vector<StandIn>> chosen(const ParsedWords& words) {
  std::vector<std::string> systems = listed(words, "only");
  if (systems.empty())
    systems = {"slurm", words.has("gridengine") ? "gridengine" : "pbs", "lsf", "htcondor"};
  std::vector<StandIn> all;
  for (const std::string& system : systems) {
    const std::string name = lower(system);
    if (std::ranges::count(kStandIns, name, &StandIn::system) == 0) {
      return fail(ErrorCode::usage, "--only: there are no stand-ins for " + in_quotes(system),
                  "there are for slurm, pbs, gridengine, lsf and htcondor");
    }
    for (const StandIn& each : kStandIns) {
      if (each.system != name) continue;
      if (std::ranges::count(all, each.name, &StandIn::name) > 0)
        return fail(ErrorCode::usage,
                    fmt::format("--only: a folder can have only one {}", each.name));
      all.push_back(each);
    }
  }
  return all;
}

Result<Exit> install(const ParsedWords& words) {
  if (const auto key = words.last("as")) return stand_in_for(*key, words);
  if (words.operands.size() != 1 || words.operands.front().empty())
    return fail(ErrorCode::usage, "name one folder");
  const std::filesystem::path folder = std::filesystem::absolute(words.operands.front());
  const std::vector<StandIn> wanted = SHEAF_TRY(chosen(words));
  std::vector<std::string> paths;
  for (const StandIn& each : wanted) {
    const std::string& path = paths.emplace_back(folder / each.name);
    std::error_code ignored;
    if (exists(std::filesystem::symlink_status(path, ignored)) && !is_stand_in(path)) {
      return fail(ErrorCode::conflict, printable(path) + " exists, and is not one of Sheaf's",
                  "choose another folder, or leave that system out with --only");
    }
  }
  SHEAF_TRY(make_folder(folder, 0755));
  const std::string ignore = join(listed(words, "ignore"), ",");
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    const std::string script =
        fmt::format("{}exec {} shims --as {} {}-- \"$@\"\n", kStandInHeader,
                    shell_quoted(sibling_program("sheaf")), wanted[at].key(),
                    ignore.empty() ? "" : "--ignore " + shell_quoted(ignore) + " ");
    SHEAF_TRY(replace_file(paths[at], script, 0755));
  }
  if (words.has("json")) print_json(paths);
  chat(fmt::format("Wrote {}. To use them: export PATH={}:$PATH",
                   counted(std::ssize(paths), "command"), shell_quoted(folder.string())));
  return Exit::success;
}

}  // namespace

}  // namespace shims

Command shims_command() {
  return {
      .name = "shims",
      .summary = "put sbatch, squeue, qsub, bsub and the rest in a folder",
      .forms = {"[OPTIONS] DIR"},
      .about =
          "With that folder first on PATH, scripts and workflow tools written for Slurm, PBS, "
          "Grid\n"
          "Engine, LSF or HTCondor run their jobs on Sheaf. No other program is ever replaced.\n\n"
          "  sheaf shims ~/shims && export PATH=~/shims:$PATH",
      .options = {{"gridengine", 0, "", "make qsub, qstat and qdel Grid Engine's, not PBS's"},
                  {"only", 0, "SYSTEMS", "only these: slurm, pbs, gridengine, lsf, htcondor"},
                  {"ignore", 0, "OPTIONS",
                   "accept these options that have no effect: qos,hint; or all"},
                  {"as", 0, "SYSTEM/COMMAND"}},
      .run = shims::install};
}

}  // namespace sheaf::cli
