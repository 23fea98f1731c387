// guest_uids.h: gives each portable job on a root agent's node a uid of its own.
//
// No two live jobs on a machine share one, even under different agents, and a job keeps its uid
// when the agent restarts. The range is used in turn, so a uid rests for as long as it can. The
// agent's log says which job and user had each.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/ids.h"
#include "exec/guest_locks.h"
#include "exec/protocol.h"
#include "formats/config.h"
#include "model/user.h"

namespace sheaf::agent {

class GuestUids {
 public:
  // Takes up what an earlier agent recorded.
  GuestUids(const Home& home, const NodeSettings& settings, GuestLocks locks = GuestLocks());

  // The Setup::account for a portable job's keepers: the same until the job is released. Empty if
  // the agent is not root, and so has only its own.
  [[nodiscard]] Result<std::optional<keeper::Account>> admit(JobId job, const User& user);

  // Releases every other job. None of those may have a process or a file left on the node.
  void keep_only(const std::set<JobId>& jobs);

 private:
  [[nodiscard]] Result<uid_t> claim_next();
  void recall();
  [[nodiscard]] Result<void> record() const;

  std::string path_;
  uid_t first_;
  uid_t last_;
  uid_t latest_ = 0;
  GuestLocks locks_;
  std::map<JobId, uid_t> uids_;
};

}  // namespace sheaf::agent
