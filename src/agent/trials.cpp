#include "agent/trials.h"

#include <unistd.h>

#include "base/enum.h"
#include "base/json.h"
#include "base/log.h"
#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/protocol.h"

namespace sheaf::agent {
namespace {

constexpr Seconds kTrialPatience{20};

// Runs it just as a job's program would be run.
Result<void> try_out(keeper::Start start, const NodeSettings& settings,
                     const std::string& scratch) {
  keeper::Setup& setup = start.setup.emplace(keeper::Setup{.scratch = scratch});
  if (geteuid() == 0) setup.account = {settings.first_guest_uid, settings.first_guest_uid};
  const std::string order = to_json(keeper::Command(std::move(start)));
  const std::string trouble =
      SHEAF_TRY(output_of({sibling_program("sheaf-keeper"), "--try", order}, kTrialPatience));
  if (trouble.empty()) return {};
  return fail(ErrorCode::system, std::string(trim(trouble)));
}

// A cradle that is given no program runs `criu check`.
Result<void> try_criu(const Access& access, const NodeSettings& settings,
                      const std::string& scratch) {
  const Sandbox sandbox{.isolation = access.isolation,
                        .network = access.network == Network::all,
                        .criu = settings.criu};
  // Without the filter of system calls, a job with the agent's uid could read that account's keys.
  if (access.isolation != Isolation::own_uid)
    return invalid("jobs do not get uids of their own, which takes an agent that is root");
  return try_out({.limits = {.checkpoint = Checkpointing{.transparent = true}}, .sandbox = sandbox},
                 settings, scratch);
}

// Not on PATH, since a sandbox has to show the folders beside the program's.
std::string find_runtime(const NodeSettings& settings) {
  if (const auto& chosen = settings.container_runtime) {
    if (chosen->empty() || access(chosen->c_str(), X_OK) == 0) return *chosen;
    log::warn("{}", os_error("cannot run containers with " + *chosen).value().message);
    return "";
  }
  for (const char* name : {"apptainer", "singularity", "podman"}) {
    for (const std::string folder : {"/usr/local/bin/", "/usr/bin/"}) {
      if (std::string path = folder + name; access(path.c_str(), X_OK) == 0) return path;
    }
  }
  return "";
}

Isolation strongest_isolation(const NodeSettings& settings, const std::string& scratch) {
  const Isolation namespaces = geteuid() == 0 ? Isolation::own_uid : Isolation::user_namespaces;
  for (const Isolation kind : {namespaces, Isolation::landlock}) {
    if (kind > settings.isolation.value_or(kind)) continue;
    const Result<void> tried =
        try_out({.invocation = {.interpreter = {"/bin/sh"}}, .sandbox = Sandbox{.isolation = kind}},
                settings, scratch);
    if (tried) return kind;
    log::warn("cannot isolate jobs by {}: {}", name_of(kind), tried.error().message);
  }
  return Isolation::none;
}

}  // namespace

Confinement find_confinement(const NodeSettings& settings, bool joined, const Home& home,
                             const std::string& scratch) {
  const Isolation isolation = strongest_isolation(settings, scratch);
  log::info("portable jobs are isolated by {}", name_of(isolation));
  Confinement confinement{.access = access_for(settings, joined, geteuid(), isolation),
                          .software = settings.software,
                          .secrets = {home.root, scratch}};
  confinement.runtime = find_runtime(settings);
  confinement.access.container_runtime = runtime_of(confinement.runtime);
  if (settings.criu.empty()) return confinement;
  if (const Result<void> tried = try_criu(confinement.access, settings, scratch); !tried) {
    log::warn("cannot checkpoint transparently: {}", tried.error().message);
  } else {
    confinement.criu = settings.criu;
    confinement.access.has_criu = true;
  }
  return confinement;
}

}  // namespace sheaf::agent
