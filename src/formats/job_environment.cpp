#include "formats/job_environment.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <string>

#include "formats/values.h"
#include "model/execution.h"

namespace sheaf {
namespace {

using Variables = std::map<std::string, std::string, std::less<>>;

constexpr auto kJobPrefixes = std::to_array<std::string_view>({"SLURM_",
                                                               "SLURMD_",
                                                               "PBS_",
                                                               "LSB_",
                                                               "LS_SUBCWD",
                                                               "SGE_TASK_",
                                                               "SGE_O_",
                                                               "SGE_STD",
                                                               "SGE_CWD_",
                                                               "SHEAF_JOB_",
                                                               "SHEAF_TASK_ID",
                                                               "SHEAF_ATTEMPT",
                                                               "SHEAF_RESERVATION",
                                                               "SHEAF_EACH_",
                                                               "SHEAF_NODE",
                                                               "SHEAF_PART",
                                                               "SHEAF_RANK",
                                                               "SHEAF_LOCAL_RANK",
                                                               "SHEAF_RSH",
                                                               "SHEAF_KEEPER"});
// These have a job's prefix, but tell the other systems' commands where their cluster is.
constexpr std::string_view kSettings =
    "SLURM_CONF SLURM_CONF_SERVER SLURM_CLUSTERS SLURM_JWT SLURM_TIME_FORMAT PBS_CONF_FILE "
    "PBS_DEFAULT PBS_EXEC PBS_HOME PBS_SERVER LSB_DEFAULTPROJECT LSB_DEFAULTQUEUE";

// These describe the submitter's machine or session, and would mislead a job on another.
constexpr std::string_view kOfThisMachine =
    "PATH HOME TMPDIR TMP TEMP PWD OLDPWD USER LOGNAME SHELL HOSTNAME MAIL DISPLAY XAUTHORITY _ "
    "LD_LIBRARY_PATH LD_PRELOAD SHEAF_HOME SSH_AUTH_SOCK DBUS_SESSION_BUS_ADDRESS XDG_RUNTIME_DIR "
    "XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME CUDA_VISIBLE_DEVICES";

// HTCondor tells the common runtimes how many CPUs a job has.
constexpr std::string_view kThreadCounts =
    "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS JULIA_NUM_THREADS "
    "GOMAXPROCS";

// Names so ordinary that they are a job's only beside the variable that marks such a job.
struct Unprefixed {
  std::string_view mark;
  std::string_view names;
};
constexpr std::array kUnprefixed{
    Unprefixed{"SGE_TASK_ID",
               "JOB_ID JOB_NAME REQUEST NSLOTS NHOSTS NQUEUES QUEUE PE PE_HOSTFILE RESTARTED "
               "ENVIRONMENT"},
    Unprefixed{"PBS_JOBID", "NCPUS ENVIRONMENT"}};

Variables inherited(const Environment& environment) {
  Variables variables;
  for (const std::string& entry : environment) {
    const auto [name, value] = cut(entry, '=');
    if (!describes_a_job(name)) variables.emplace(name, value);
  }
  // A job that submits another must not hand on what leads launchers to its own nodes.
  for (const std::string_view name :
       words_in(value_in(environment, "SHEAF_JOB_VARIABLES").value_or("")))
    variables.erase(std::string(name));
  for (const auto& [mark, names] : kUnprefixed) {
    if (!value_in(environment, mark)) continue;
    for (const std::string_view name : words_in(names)) variables.erase(std::string(name));
  }
  return variables;
}

// What a fresh login would have.
Variables login(const Submitter& submitter) {
  Variables variables{{"HOME", submitter.home},
                      {"USER", submitter.user},
                      {"LOGNAME", submitter.user},
                      {"SHELL", submitter.shell},
                      {"PATH", kUsualPath}};
  // SHEAF_HOME lets the job's own sheaf commands find their site.
  for (const char* name : {"PATH", "LANG", "TZ", "SHEAF_HOME"}) {
    if (const auto value = value_in(submitter.environment, name)) variables[name] = *value;
  }
  return variables;
}

// PBS and Grid Engine tell a job about the place that it came from.
void add_origin(Variables& variables, const std::string& prefix, const Submitter& submitter) {
  for (const auto& [name, value] : login(submitter)) {
    if (name != "SHEAF_HOME") variables[prefix + name] = value;
  }
  variables[prefix + "HOST"] = submitter.host;
}

Variables in_place(const Wishes& wishes) {
  const Submitter& submitter = wishes.submitter;
  Variables variables;
  if (wishes.inherit <= Inherit::everything) variables = inherited(submitter.environment);
  if (wishes.inherit == Inherit::login) variables = login(submitter);
  if (wishes.program.dialect == Dialect::pbs) add_origin(variables, "PBS_O_", submitter);
  if (wishes.program.dialect == Dialect::gridengine) add_origin(variables, "SGE_O_", submitter);
  return variables;
}

Variables portable(const Wishes& wishes) {
  if (wishes.inherit != Inherit::everything) return {};
  Variables variables = inherited(wishes.submitter.environment);
  for (const std::string_view name : words_in(kOfThisMachine)) variables.erase(std::string(name));
  return variables;
}

}  // namespace

bool is_variable_name(std::string_view name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && name.find_first_of(kDigits) != 0 && std::ranges::all_of(name, fits);
}

std::optional<std::string_view> value_in(const Environment& environment, std::string_view name) {
  for (const std::string& entry : environment) {
    if (const auto [key, value] = cut(entry, '='); key == name) return value;
  }
  return std::nullopt;
}

bool describes_a_job(std::string_view name) {
  const auto begins = [name](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(kJobPrefixes, begins) && !is_one_of(name, kSettings);
}

Environment job_environment(const Wishes& wishes) {
  Variables variables = wishes.terms.request.portable ? portable(wishes) : in_place(wishes);
  if (wishes.program.dialect == Dialect::htcondor) {
    for (const std::string_view name : words_in(kThreadCounts)) {
      variables[std::string(name)] = std::to_string(wishes.terms.request.cpus_per_node());
    }
  }
  for (const auto& [name, value] : wishes.variables) {
    if (value) {
      variables[name] = *value;
    } else {
      variables.erase(name);
    }
  }
  Environment environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables)
    environment.emplace_back(name).append("=").append(value);
  return environment;
}

}  // namespace sheaf
