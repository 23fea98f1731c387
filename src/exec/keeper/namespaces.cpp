#include "exec/keeper/namespaces.h"

#include <fmt/core.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/posix.h"
#include "base/process.h"
#include "exec/keeper/signals.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

constexpr pid_t kFirstProcess = 2;

pid_t fork_sibling() {
  return static_cast<pid_t>(syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0));
}

void reap_until_end_of(const Fd& process, const Fd& child_exits) {
  std::array<pollfd, 2> sources = {
      {{.fd = process.get(), .events = POLLIN}, {.fd = child_exits.get(), .events = POLLIN}}};
  while (process && sources[0].revents == 0) {
    poll(sources.data(), sources.size(), -1);
    take_signal(child_exits);
    while (waitpid(-1, nullptr, WNOHANG | __WALL) > 0) continue;
  }
}

[[noreturn]] void serve_as_init(const Fd& starter) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_DUMPABLE, 0);  // It has the keeper's memory, and so the agent's environment.
  prctl(PR_SET_NAME, "sheaf-init");
  const Fd child_exits = hear_signals({SIGCHLD});

  reap_until_end_of(starter, child_exits);
  reap_until_end_of(watch_process(kFirstProcess), child_exits);
  while (waitpid(-1, nullptr, __WALL) > 0) continue;
  _exit(0);
}

ifreq request_for(std::string_view interface) {
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ);
  return request;
}

Result<void> raise_loopback() {
  const Fd control(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq up = request_for("lo");
  up.ifr_flags = IFF_UP;
  // With no address but 127.0.0.1, getaddrinfo tells many callers that even localhost has none.
  ifreq alias = request_for("lo:1");
  const sockaddr_in second{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
  std::memcpy(&alias.ifr_addr, &second, sizeof second);
  if (!control || ioctl(control.get(), SIOCSIFFLAGS, &up) != 0 ||
      ioctl(control.get(), SIOCSIFADDR, &alias) != 0) {
    return os_error("cannot bring up the loopback interface");
  }
  return {};
}

}  // namespace

Result<void> enter_user_namespace(uid_t uid, gid_t gid) {
  const std::string users = fmt::format("{} {} 1", uid, geteuid());
  const std::string groups = fmt::format("{} {} 1", gid, getegid());
  if (unshare(CLONE_NEWUSER) != 0) return os_error("cannot make a user namespace");
  SHEAF_TRY(write_setting("/proc/self/setgroups", "deny"));
  SHEAF_TRY(write_setting("/proc/self/uid_map", users));
  return write_setting("/proc/self/gid_map", groups);
}

Result<pid_t> fork_into_namespaces() {
  // From the root, pid 1 is carried along into the new one, and keeps no hold on the old.
  if (chdir("/") != 0 || unshare(CLONE_NEWPID | CLONE_NEWNS) != 0) {
    return os_error("cannot make namespaces");
  }
  const Fd self = watch_process(getpid());
  const pid_t init = self ? fork_sibling() : -1;
  if (init == 0) serve_as_init(self);
  const pid_t first = init > 0 ? fork_sibling() : -1;
  if (first < 0) return os_error("cannot start a process");
  if (first == 0) setsid();
  return first;
}

Result<void> leave_shared_namespaces(bool network) {
  if (unshare(CLONE_NEWIPC | CLONE_NEWUTS | (network ? 0 : CLONE_NEWNET)) != 0) {
    return os_error("cannot make namespaces");
  }
  return network ? Result<void>() : raise_loopback();
}

}  // namespace sheaf::keeper
