// socket_pair.h: the two ends of a stream between a process and a child that it is about to start.
#pragma once

#include <sys/socket.h>

#include <array>
#include <string_view>

#include "base/posix.h"

namespace sheaf {

struct SocketPair {
  Fd ours;
  Fd theirs;
};

// `doing` begins the message of a failure.
[[nodiscard]] inline Result<SocketPair> socket_pair(std::string_view doing) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return os_error(doing);
  return SocketPair{Fd(ends[0]), Fd(ends[1])};
}

}  // namespace sheaf
