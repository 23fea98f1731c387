#include "exec/keeper/call_filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace sheaf::keeper {
namespace {

// All are little-endian, and have no socketcall that would hide a socket's family.
#if defined(__x86_64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#elif defined(__riscv) && __riscv_xlen == 64
constexpr std::uint32_t kArchitecture = AUDIT_ARCH_RISCV64;
#else
constexpr std::uint32_t kArchitecture = 0;
#endif

constexpr std::uint32_t kFirstForeignCall = 0x4000'0000;  // x32 numbers its calls from here.
constexpr std::uint32_t kSetxattrAt = 463;                // Newer than most systems' headers.
constexpr std::uint32_t kRemovexattrAt = 466;
constexpr std::uint32_t kFileSetattr = 469;
constexpr unsigned kWaitKillably = 1U << 5;  // So that no signal interrupts a referred call.

using Values = std::vector<std::uint32_t>;

class Filter {
 public:
  // Other instruction sets number their calls differently, so they get none.
  Filter() {
    load(offsetof(seccomp_data, arch));
    jump_if(BPF_JEQ, kArchitecture, 1, 0);
    answer(ENOSYS);
    load(offsetof(seccomp_data, nr));
    jump_if(BPF_JGE, kFirstForeignCall, 0, 1);
    answer(ENOSYS);
  }

  void refuse(const Values& calls, int error) {
    skip_unless(calls);
    answer(error);
  }

  // To whoever holds the listener.
  void refer(const Values& calls) {
    skip_unless(calls);
    code_.push_back({.code = BPF_RET | BPF_K, .k = SECCOMP_RET_USER_NOTIF});
    flags_ |= SECCOMP_FILTER_FLAG_NEW_LISTENER | kWaitKillably;
  }

  void refuse_unless(std::uint32_t call, std::size_t argument, const Values& values, int error) {
    jump_if(BPF_JEQ, call, 0, values.size() + 3);
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    for (std::size_t at = 0; at < values.size(); ++at) {
      jump_if(BPF_JEQ, values[at], values.size() - at, 0);
    }
    answer(error);
    load(offsetof(seccomp_data, nr));
  }

  [[nodiscard]] Result<Fd> install() {
    code_.push_back({.code = BPF_RET | BPF_K, .k = SECCOMP_RET_ALLOW});
    const sock_fprog program{static_cast<unsigned short>(code_.size()), code_.data()};
    const long result = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags_, &program);
    if (result < 0) return os_error("cannot filter system calls");
    return (flags_ & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0 ? Fd(static_cast<int>(result)) : Fd();
  }

 private:
  void skip_unless(const Values& calls) {
    for (std::size_t at = 0; at < calls.size(); ++at) {
      const std::size_t left = calls.size() - at - 1;
      jump_if(BPF_JEQ, calls[at], left, left == 0 ? 1 : 0);
    }
  }

  void load(std::size_t offset) {
    code_.push_back({.code = BPF_LD | BPF_W | BPF_ABS, .k = static_cast<std::uint32_t>(offset)});
  }

  // Each way skips so many instructions.
  void jump_if(int test, std::uint32_t value, std::size_t yes, std::size_t no) {
    code_.push_back({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K),
                     static_cast<std::uint8_t>(yes), static_cast<std::uint8_t>(no), value});
  }

  void answer(int error) {
    code_.push_back(
        {.code = BPF_RET | BPF_K, .k = SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error)});
  }

  std::vector<sock_filter> code_;
  // Without this one, older kernels turn on defences that slow every computation.
  unsigned long flags_ = SECCOMP_FILTER_FLAG_SPEC_ALLOW;
};

void limit_sockets(Filter& filter, const Allowed& allowed) {
  // Some other families, such as vsock, pay no heed to network namespaces.
  Values families;
  if (allowed.internet_sockets) families = {AF_INET, AF_INET6, AF_NETLINK};
  if (allowed.unix_sockets) families.push_back(AF_UNIX);
  filter.refuse_unless(SYS_socket, 0, families, EACCES);
  filter.refuse_unless(SYS_socketpair, 0, {AF_UNIX}, EACCES);
  if (allowed.unix_sockets) return;
  // One of a pair of datagram sockets could still send to any address.
  Values types;
  for (const int flags : {0, +SOCK_CLOEXEC, +SOCK_NONBLOCK, SOCK_CLOEXEC | SOCK_NONBLOCK}) {
    for (const int type : {SOCK_STREAM, SOCK_SEQPACKET}) types.push_back(type | flags);
  }
  filter.refuse_unless(SYS_socketpair, 1, types, EACCES);
}

void spare_neighbours(Filter& filter) {
  filter.refuse(
      {SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
       SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open, SYS_mq_unlink, SYS_ioprio_set},
      ENOSYS);
  filter.refuse({SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, kSetxattrAt, SYS_removexattr,
                 SYS_lremovexattr, SYS_fremovexattr, kRemovexattrAt},
                EOPNOTSUPP);
  // These may act only on the caller, which is process 0.
  filter.refuse_unless(SYS_prlimit64, 0, {0}, EPERM);
  filter.refuse_unless(SYS_setpriority, 0, {PRIO_PROCESS}, EPERM);
  filter.refuse_unless(SYS_setpriority, 1, {0}, EPERM);
}

void spare_the_owners_files(Filter& filter) {
  filter.refer({SYS_fchmod, SYS_fchmodat, kFchmodat2, SYS_utimensat});
  filter.refuse({SYS_fchown, SYS_fchownat, kFileSetattr}, EPERM);
#ifdef SYS_chmod
  filter.refer({SYS_chmod});
  filter.refuse({SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat}, EPERM);
#endif
  // A later filter with a listener of its own would be asked first. Lower flags make none.
  filter.refuse_unless(SYS_seccomp, 1, {0, 1, 2, 3, 4, 5, 6, 7}, EPERM);
}

}  // namespace

Result<Fd> filter_calls(const Allowed& allowed) {
  if (kArchitecture == 0) return fail(ErrorCode::system, "cannot filter this CPU's system calls");
  Filter filter;
  // Key rings outlive a job, and io_uring opens sockets unseen by any filter.
  filter.refuse({SYS_add_key, SYS_request_key, SYS_keyctl, SYS_io_uring_setup}, ENOSYS);
  limit_sockets(filter, allowed);
  if (!allowed.neighbours) spare_neighbours(filter);
  if (!allowed.own_uid) spare_the_owners_files(filter);
  return filter.install();
}

}  // namespace sheaf::keeper
