// profile.h: all that scheduling knows of a job. Jobs with equal profiles fit the same nodes, and
// count against the same shares and limits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/policy.h"
#include "model/records.h"

namespace sheaf::sched {

struct Profile {
  Request request;  // With what its queue requires of a node.
  std::string user;
  std::uint32_t uid = 0;
  std::vector<std::string> groups;  // Unix groups.
  bool requeue = true;
  std::vector<std::string> lineage{std::string(kOtherUsers)};  // Its group, and those above that.
  std::string queue{kDefaultQueue};
  std::vector<std::string> queue_pools;
  std::string peer;  // That has sent it, if it is a visitor.
  std::optional<SlotKey> slot;
  std::string project;  // Whose allocation binds it. A visitor's is its home's business.

  [[nodiscard]] bool is_guest() const { return uid >= User::kFirstGuest; }
  [[nodiscard]] const std::string& group() const { return lineage.front(); }
  // Its place among `queue_pools`, or their number if it is not one of them.
  [[nodiscard]] std::size_t pool_order(std::string_view pool) const;
  bool operator==(const Profile&) const = default;
  auto operator<=>(const Profile&) const = default;
};

[[nodiscard]] Profile profile_of(const Policy& policy, const User& user, const Terms& terms);

}  // namespace sheaf::sched
