#include "exec/keeper/notary.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/socket_pair.h"
#include "base/text.h"
#include "exec/keeper/call_filter.h"
#include "exec/keeper/descriptors.h"
#include "exec/keeper/paths.h"

namespace sheaf::keeper {
namespace {

// How the C library names a descriptor's file when a call takes only paths.
constexpr std::string_view kOwnDescriptors = "/proc/self/fd/";

// The calls' arguments, in the one form that covers them all. Addresses are the caller's.
struct Change {
  int base = AT_FDCWD;
  std::uint64_t path = 0;
  std::uint64_t mode_or_times = 0;
  int flags = 0;
};

Change change_in(const seccomp_data& call) {
  const auto& [first, second, third, fourth, fifth, sixth] = call.args;
  const int base = static_cast<int>(first);
  switch (call.nr) {
    case SYS_fchmod:
      return {.base = base, .mode_or_times = second};
    case SYS_fchmodat:
      return {base, second, third};
    case kFchmodat2:
    case SYS_utimensat:
      return {base, second, third, static_cast<int>(fourth)};
    default:
      return {.path = first, .mode_or_times = second};
  }
}

Fd refused() {
  errno = EPERM;
  return {};
}

}  // namespace

Result<void> hand_to_notary(Fd listener) {
  const Fd sent = std::move(listener);
  if (send_descriptor(Fd(kNotaryFd), sent)) return {};
  return os_error("cannot reach the keeper");
}

Result<Notary> Notary::open(const std::vector<std::string>& folders, Fd& step) {
  Notary notary;
  for (const std::string& folder : folders) {
    // The kernel reports real paths, and the step is told the others.
    for (const std::string& path : {real_path(folder), folder}) {
      if (auto opened = open_file(path, O_PATH))
        notary.roots_.push_back({path, *std::move(opened)});
    }
  }
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot make a socket"));
  notary.source_ = std::move(ours);
  step = std::move(theirs);
  return notary;
}

void Notary::react(const Poll& poll) {
  const short events = poll.news_of(source_.get());
  if (events == 0) return;
  if ((events & POLLIN) == 0) {
    source_ = Fd();
  } else if (std::exchange(listening_, true)) {
    answer_call();
  } else {
    source_ = receive_descriptor(source_);
  }
}

void Notary::answer_call() {
  seccomp_notif call{};
  if (ioctl(source_.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) return;
  seccomp_notif_resp answer{.id = call.id, .error = -carry_out(call)};
  ioctl(source_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

int Notary::carry_out(const seccomp_notif& call) const {
  const Change change = change_in(call.data);
  const std::string process = fmt::format("/proc/{}", call.pid);
  const Fd memory(::open((process + "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  const auto copy = [&](std::uint64_t address, auto& into) {
    return address == 0 || pread(memory.get(), &into, sizeof into, static_cast<off_t>(address)) > 0;
  };
  std::array<char, PATH_MAX> path{};
  if (!copy(change.path, path)) return EPERM;
  path.back() = 0;
  if (change.path != 0 && path[0] == 0 && (change.flags & AT_EMPTY_PATH) == 0) return ENOENT;

  const Fd file = find(process, change.base, path.data(), change.flags);
  if (!file) return errno == EXDEV ? EPERM : errno;
  if (call.data.nr != SYS_utimensat) {
    return syscall(kFchmodat2, file.get(), "", change.mode_or_times, AT_EMPTY_PATH) == 0 ? 0
                                                                                         : errno;
  }
  std::array<timespec, 2> times{{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_NOW}}};
  if (!copy(change.mode_or_times, times)) return EPERM;
  return utimensat(file.get(), "", times.data(), AT_EMPTY_PATH) == 0 ? 0 : errno;
}

// Nothing outside the roots is even looked up, so no file system of the node's can hang the keeper.
Fd Notary::find(const std::string& process, int base, std::string path, int flags) const {
  if (path.starts_with(kOwnDescriptors)) {
    base = parse_integer<int>(path.substr(kOwnDescriptors.size())).value_or(-1);
    path.clear();
  }
  const std::string link = process + (base == AT_FDCWD ? "/cwd" : fmt::format("/fd/{}", base));
  // Held open, so that what is checked is what is changed. It may have no name any more.
  Fd itself(path.empty() ? ::open(link.c_str(), O_PATH | O_CLOEXEC) : -1);
  if (itself) {
    path = target_of(fmt::format("{}{}", kOwnDescriptors, itself.get()));
  } else if (path.empty()) {
    return refused();
  } else if (!path.starts_with('/')) {
    path = target_of(link) + "/" + path;
  }
  for (const Root& root : roots_) {
    const auto rest = part_within(root.path, path);
    if (!rest) continue;
    if (itself) return itself;
    const int follow = (flags & AT_SYMLINK_NOFOLLOW) != 0 ? O_NOFOLLOW : 0;
    const open_how how{.flags = static_cast<std::uint64_t>(O_PATH | O_CLOEXEC | follow),
                       .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    return Fd(static_cast<int>(
        syscall(SYS_openat2, root.folder.get(), ("." + *rest).c_str(), &how, sizeof how)));
  }
  return refused();
}

}  // namespace sheaf::keeper
