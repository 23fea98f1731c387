// accounts.h: the machine's users, from NSS. Not for the keeper, which is static.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace sheaf {

struct Login {
  std::string name;  // The number, for a uid that has no entry.
  std::string home;
  std::string shell;
};

[[nodiscard]] Login login_of(uid_t uid);

// `primary`, and the groups that the account belongs to.
[[nodiscard]] std::vector<gid_t> groups_of(uid_t uid, gid_t primary);

}  // namespace sheaf
