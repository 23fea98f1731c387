#include "net/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <climits>

namespace sheaf::net {
namespace {

auto broken() { return fail(ErrorCode::unreachable, "the connection broke"); }

}  // namespace

Result<std::size_t> Channel::read_some(std::span<char> room) {
  while (true) {
    const ssize_t count = recv(socket_.get(), room.data(), room.size(), MSG_DONTWAIT);
    if (count > 0) return static_cast<std::size_t>(count);
    if (count == 0) return broken();
    SHEAF_TRY(await(POLLIN));
  }
}

Result<void> Channel::write_all(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else {
      SHEAF_TRY(await(POLLOUT));
    }
  }
  return {};
}

Result<void> Channel::await(short event) const {
  if (errno != EAGAIN && errno != EINTR) return broken();
  const auto timeout = patience ? std::min(*patience, Duration{INT_MAX}).count() : -1;
  pollfd watched{.fd = socket_.get(), .events = event};
  if (poll(&watched, 1, static_cast<int>(timeout)) != 0) return {};
  return fail(ErrorCode::unreachable, "it does not answer");
}

}  // namespace sheaf::net
