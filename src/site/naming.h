// naming.h: gives those who join a site their numbers and their names.
#pragma once

#include <fmt/core.h>

#include <string>

#include "core/site_state.h"
#include "store/registry.h"

namespace sheaf::site {

// "lab", else "lab-2", else "lab-3"
template <class IsFree>
[[nodiscard]] std::string first_free(const std::string& stem, IsFree is_free) {
  std::string name = stem;
  for (int number = 2; !is_free(name); ++number) name = fmt::format("{}-{}", stem, number);
  return name;
}

[[nodiscard]] std::uint32_t next_member_id(const store::Registry& registry,
                                           const core::SiteState& state);

// The first that is not empty counts.
struct PeerNames {
  std::string given;  // By this site's administrator.
  std::string asked;  // By the other's.
  std::string usual;  // Its own, which gets a number if it is taken.
};
// A name that the policy gives accounts to, or knows a key for, must be `given`.
[[nodiscard]] Result<std::string> peer_name(const store::Registry& registry,
                                            const core::SiteState& state, const PeerNames& names);

}  // namespace sheaf::site
