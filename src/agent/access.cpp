#include "agent/access.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::agent {
namespace {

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
  if (launch.limits.is_cradled() && !access.has_criu)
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

}  // namespace sheaf::agent
