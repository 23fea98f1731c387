// user.h: who a job or a reservation belongs to, and who asks the site to do something.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>
#include <vector>

namespace sheaf {

struct User {
  std::string site;  // The random id of the site that vouches for the name.
  std::string name;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;

  // A guest has no account. The site numbers guests from here on, so that a name may be reused.
  static constexpr std::uint32_t kFirstGuest = 0xF000'0000;

  [[nodiscard]] bool is(const User& other) const { return site == other.site && uid == other.uid; }
  [[nodiscard]] bool is_guest() const { return uid >= kFirstGuest; }

  bool operator==(const User&) const = default;
};
BOOST_DESCRIBE_STRUCT(User, (), (site, name, uid, gid))

struct Actor {
  User user;
  bool admin = false;
  std::vector<std::string> groups;

  [[nodiscard]] bool may_touch(const User& owner) const { return admin || user.is(owner); }
};

}  // namespace sheaf
