#include "agent/access.h"

#include <unistd.h>

#include <algorithm>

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

Result<void> refuse(const std::string& why) { return fail(ErrorCode::forbidden, why); }

Result<void> check_portable(const Access& access, const Luggage& luggage, bool for_owner) {
  if (access.isolation == Isolation::none && !access.unconfined && !for_owner) {
    return refuse("this node cannot confine jobs, so it runs only its owner's");
  }
  if (access.network == Network::none && !(luggage.downloads.empty() && luggage.uploads.empty())) {
    return refuse("this node's owner lets no job use the network");
  }
  return {};
}

Result<void> check_in_place(const Access& access, const User& user) {
  if (!access.accounts) return refuse("this node runs only portable jobs");
  // An agent that is not root takes no gid from the site.
  const bool as_root = user.uid == 0 || (user.gid == 0 && !access.only_uid);
  if (user.is_guest() || (as_root && !access.root_account) ||
      access.only_uid.value_or(user.uid) != user.uid) {
    return refuse("this node's agent cannot run jobs as " + printable(user.name));
  }
  return {};
}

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

Access access_for(const NodeSettings& settings, bool joined, std::uint32_t uid,
                  Isolation isolation) {
  const bool accounts = settings.accounts.value_or(!joined);
  return {.accounts = accounts,
          .root_account = accounts && !joined && uid == 0,
          .only_uid = uid == 0 ? std::nullopt : std::optional(uid),
          .isolation = isolation,
          .unconfined = settings.unconfined,
          .network = settings.network.value_or(joined ? Network::none : Network::staging)};
}

Result<void> check_access(const Access& access, const link::Launch& launch) {
  const std::optional<Luggage>& luggage = launch.invocation.luggage;
  if (luggage && launch.invocation.seat.nodes > 1 && access.network != Network::all)
    return refuse("this node's owner lets no portable job reach other nodes");
  if (!can_run(access.container_runtime, kind_of_images(launch.invocation.containers.images)))
    return refuse("this node has no runtime for the job's image");
  if (launch.limits.checkpoint.value_or(Checkpointing{}).transparent && !access.has_criu)
    return refuse("this node cannot checkpoint transparently");
  return luggage ? check_portable(access, *luggage, launch.for_owner)
                 : check_in_place(access, launch.user);
}

Result<Sandbox> sandbox_for(const Confinement& confinement,
                            const std::vector<std::string>& software) {
  Sandbox sandbox{.isolation = confinement.access.isolation,
                  .network = confinement.access.network == Network::all,
                  .secrets = confinement.secrets,
                  .criu = confinement.criu};
  for (const std::string& name : software) {
    const auto declared = std::ranges::find_if(
        confinement.software, [&](const Software& one) { return lower(one.name) == lower(name); });
    if (declared == confinement.software.end()) {
      return fail(ErrorCode::not_found, "this node has no software called " + in_quotes(name));
    }
    for (const std::string& path : declared->mounts) sandbox.mounts.push_back({path, path});
  }
  return sandbox;
}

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
