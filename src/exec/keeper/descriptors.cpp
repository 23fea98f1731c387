#include "exec/keeper/descriptors.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace sheaf::keeper {
namespace {

// A message that carries one descriptor.
struct Envelope {
  Envelope() = default;
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  char byte = 0;
  iovec text{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> room{};
  msghdr message{
      .msg_iov = &text, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = sizeof room};
};

}  // namespace

bool send_descriptor(const Fd& socket, const Fd& sent) {
  Envelope envelope;
  cmsghdr* head = CMSG_FIRSTHDR(&envelope.message);
  *head = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int fd = sent.get();
  std::memcpy(CMSG_DATA(head), &fd, sizeof fd);
  return sendmsg(socket.get(), &envelope.message, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

Fd receive_descriptor(const Fd& socket) {
  Envelope envelope;
  int fd = -1;
  if (recvmsg(socket.get(), &envelope.message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) == 1) {
    const cmsghdr* head = CMSG_FIRSTHDR(&envelope.message);
    if (head != nullptr) std::memcpy(&fd, CMSG_DATA(head), sizeof fd);
  }
  return Fd(fd);
}

Fd accept_from(int listener) {
  return Fd(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

}  // namespace sheaf::keeper
