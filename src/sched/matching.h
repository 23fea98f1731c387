// matching.h: what every job needs of a node, whatever expressions either has.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/records.h"
#include "sched/profile.h"

namespace sheaf::sched {

enum class Need : std::uint8_t {
  domain,     // An in-place job's files are there.
  account,    // The node runs jobs under its user's account.
  isolation,  // A portable job can do no harm there, or the owner does not mind.
  network,
  pool,
  software,
  cache,
  // A request that no node meets in these ways is taken for a mistake, and refused.
  one_node,
  name,
  cpus,
  memory,
  gpus,
  tmp,
};

inline constexpr std::array kNeeds{Need::domain, Need::account,  Need::isolation, Need::network,
                                   Need::pool,   Need::software, Need::cache,     Need::one_node,
                                   Need::name,   Need::cpus,     Need::memory,    Need::gpus,
                                   Need::tmp};

[[nodiscard]] constexpr bool is_essential(Need need) { return need >= Need::one_node; }

// Every node meets a need that the request does not have.
[[nodiscard]] bool has_need(const Request& request, Need need);
[[nodiscard]] bool meets(const NodeRecord& node, Need need, const Profile& job);
[[nodiscard]] bool meets_all(const NodeRecord& node, const Profile& job);

[[nodiscard]] bool is_owned_by(const NodeRecord& node, const User& user);
[[nodiscard]] bool has_software(const NodeSpec& node, std::string_view name);
[[nodiscard]] bool suits(const Gpu& gpu, const Request& request);

// What the request would take from the node, and the most that it could get there.
[[nodiscard]] Resources demand(const Request& request, const NodeSpec& node);
[[nodiscard]] Resources supply(const Request& request, const NodeSpec& node);

}  // namespace sheaf::sched
