// premises.h: one engine's spool as a whole.
//
//   programs/VERSION/   Copies of the keeper and of sheafd, since the nodes have neither.
//   jobs/ACCOUNT/       Made by that account, under a name that nobody can guess beforehand. It
//                       stays, so that no other account can put a folder where a job will look.
//   jobs/ACCOUNT/TAG/   See exec/spool.h.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace sheaf::engines {

[[nodiscard]] inline std::string jobs_folder(const std::string& spool) { return spool + "/jobs"; }

struct Premises {
  struct Leftover {
    std::string name;
    uid_t owner = 0;
  };
  std::string programs;
  std::vector<Leftover> leftovers;  // All that is in the accounts' folders.
};

// With `shared`, other accounts than the site's run jobs from it.
[[nodiscard]] Result<Premises> open_premises(const std::string& spool, bool shared);

}  // namespace sheaf::engines
