#include "site/naming.h"

#include <algorithm>

#include "core/engines.h"
#include "site/gate.h"

namespace sheaf::site {

// Past the store's nodes and peers too, in case the registry has been restored from an older
// backup.
std::uint32_t next_member_id(const store::Registry& registry, const core::SiteState& state) {
  const auto& members = registry.members();
  std::uint32_t last = members.empty() ? raw(kLocalNode) : members.rbegin()->first;
  const auto end = state.hosts.lower_bound(core::kFirstOwnNode);
  if (end != state.hosts.begin()) last = std::max(last, raw(std::prev(end)->first));
  if (!state.grid.peers.empty()) last = std::max(last, raw(state.grid.peers.rbegin()->first));
  return last + 1;
}

Result<std::string> peer_name(const store::Registry& registry, const core::SiteState& state,
                              const PeerNames& names) {
  const auto is_free = [&](const std::string& name) {
    return !same_name(name, state.grid.name) &&
           find_named(state.policy().organisations, name) == nullptr &&
           std::ranges::none_of(registry.members(), [&](const auto& entry) {
             const store::MemberRecord& member = entry.second;
             return member.kind == MemberKind::peer && !member.revoked &&
                    same_name(member.enrolment.name, name);
           });
  };
  std::string name = names.given.empty() ? names.asked : names.given;
  if (name.empty()) name = first_free(as_plain_name(names.usual), is_free);
  SHEAF_TRY(check_plain_name(name, "a site's name"));
  if (!is_free(name)) {
    return fail(ErrorCode::conflict,
                fmt::format("site {} already has a site or an organisation called {}",
                            state.grid.name, name),
                "the token is still good: choose another name, or have that peer removed");
  }
  const PeerPolicy& policy = state.policy().for_peer(name);
  if (names.given.empty() && !(policy.accounts.empty() && policy.fingerprint.empty())) {
    return fail(
        ErrorCode::forbidden,
        fmt::format("at site {}, only an administrator can give out the name {}", state.grid.name,
                    name),
        fmt::format("there, use `sheaf invite peer {0}`, or `sheaf join --peer-name {0}`", name));
  }
  return name;
}

}  // namespace sheaf::site
