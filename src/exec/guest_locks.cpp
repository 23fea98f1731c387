#include "exec/guest_locks.h"

#include <fcntl.h>

#include <tuple>

namespace sheaf {
namespace {

off_t agents_byte(uid_t uid) { return 2 * off_t{uid}; }
off_t keepers_byte(uid_t uid) { return agents_byte(uid) + 1; }

}  // namespace

GuestLocks::GuestLocks(const char* path) : file_(open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) {}

bool GuestLocks::claim(uid_t uid) {
  return lock(F_WRLCK, agents_byte(uid), 2) && lock(F_UNLCK, keepers_byte(uid), 1);
}

bool GuestLocks::reclaim(uid_t uid) { return lock(F_WRLCK, agents_byte(uid), 1); }

void GuestLocks::release(uid_t uid) { std::ignore = lock(F_UNLCK, agents_byte(uid), 1); }

void GuestLocks::use(uid_t uid) { std::ignore = lock(F_RDLCK, keepers_byte(uid), 1); }

bool GuestLocks::lock(short kind, off_t start, off_t length) {
  struct flock range{.l_type = kind, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  return !file_ || fcntl(file_.get(), F_OFD_SETLK, &range) == 0;
}

}  // namespace sheaf
