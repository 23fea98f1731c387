// profile.h: all that matching knows of a job. Jobs with equal profiles fit the same nodes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/records.h"

namespace sheaf::sched {

struct Profile {
  Request request;
  std::string user;
  std::uint32_t uid = 0;
  std::vector<std::string> groups;

  [[nodiscard]] bool is_guest() const { return uid >= User::kFirstGuest; }
  auto operator<=>(const Profile&) const = default;
};

[[nodiscard]] inline Profile profile_of(const User& user, const Terms& terms) {
  return {.request = terms.request, .user = user.name, .uid = user.uid, .groups = terms.groups};
}

}  // namespace sheaf::sched
