#include "base/accounts.h"

#include <grp.h>
#include <pwd.h>

#include <array>

#include "base/size.h"

namespace sheaf {

Login login_of(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 * kKiB> strings;
  getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  if (found == nullptr) return {.name = std::to_string(uid), .home = "/", .shell = "/bin/sh"};
  return {.name = entry.pw_name, .home = entry.pw_dir, .shell = entry.pw_shell};
}

std::vector<gid_t> groups_of(uid_t uid, gid_t primary) {
  const std::string name = login_of(uid).name;
  int count = 64;
  std::vector<gid_t> groups;
  do {
    groups.resize(static_cast<std::size_t>(count));
  } while (getgrouplist(name.c_str(), primary, groups.data(), &count) < 0);
  groups.resize(static_cast<std::size_t>(count));
  return groups;
}

}  // namespace sheaf
