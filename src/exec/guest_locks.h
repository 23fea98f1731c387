// guest_locks.h: keeps the agents of one machine from giving one uid to two jobs.
//
// Each uid has two bytes in a file that only root can open: an agent locks the first, and each of
// the job's keepers the second. So a uid stays taken while its agent restarts, and the kernel frees
// it however they all end. Without the file, every uid seems free.
#pragma once

#include <sys/types.h>

#include "base/posix.h"

namespace sheaf {

inline constexpr const char* kGuestLockFile = "/run/sheaf-guests.lock";

class GuestLocks {
 public:
  explicit GuestLocks(const char* path = kGuestLockFile);

  [[nodiscard]] bool is_shared() const { return static_cast<bool>(file_); }

  // For an agent. Fails if another agent has the uid, or any keeper is using it.
  [[nodiscard]] bool claim(uid_t uid);
  // For an agent that had it before a restart, so that the keepers are its own.
  [[nodiscard]] bool reclaim(uid_t uid);
  void release(uid_t uid);

  // For a keeper, until this is destroyed.
  void use(uid_t uid);

 private:
  [[nodiscard]] bool lock(short kind, off_t start, off_t length);

  Fd file_;
};

}  // namespace sheaf
