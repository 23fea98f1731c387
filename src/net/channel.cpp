#include "net/channel.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <csignal>
#include <thread>

#include "net/tls.h"

namespace sheaf::net {
namespace {

auto broken() { return fail(ErrorCode::unreachable, "the connection broke"); }

Result<Step> step_of(ssize_t count, short event) {
  if (count > 0) return Step{.bytes = static_cast<std::size_t>(count)};
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return Step{.awaits = event};
  return broken();
}

}  // namespace

struct SharedSocket {
  ~SharedSocket() {
    if (tunnel == 0) return;
    shutdown(fd.get(), SHUT_RDWR);  // For one that is another user's, and so cannot be killed.
    const auto reap = [pid = tunnel] {
      while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) continue;
    };
    // That user may have stopped it, and must not hold us up.
    kill(tunnel, SIGKILL) == 0 ? reap() : std::thread(reap).detach();
  }

  Fd fd;
  pid_t tunnel = 0;
  // A socket that is shut down still gives what had arrived before.
  std::atomic<bool> is_cut = false;
};

void Leash::cut() const {
  const auto socket = socket_.lock();
  if (!socket) return;
  socket->is_cut = true;
  shutdown(socket->fd.get(), SHUT_RDWR);
}

Channel::Channel(Fd socket, pid_t tunnel) : socket_(std::make_shared<SharedSocket>()) {
  socket_->fd = std::move(socket);
  socket_->tunnel = tunnel;
}

Channel::Channel(Channel&& other) noexcept = default;
Channel& Channel::operator=(Channel&& other) noexcept = default;
Channel::~Channel() = default;

template <class Try>
Result<std::size_t> Channel::persist(Try attempt) const {
  const auto timeout = patience ? std::min(*patience, Duration{INT_MAX}).count() : -1;
  while (true) {
    const Step step = SHEAF_TRY(attempt());
    if (step.awaits == 0) return step.bytes;
    pollfd watched{.fd = descriptor(), .events = step.awaits};
    if (poll(&watched, 1, static_cast<int>(timeout)) == 0) {
      return fail(ErrorCode::unreachable, "it does not answer");
    }
  }
}

Result<std::size_t> Channel::read_some(std::span<char> room) {
  return persist([&] { return try_read(room); });
}

Result<void> Channel::write_all(std::string_view bytes) {
  while (!bytes.empty()) bytes.remove_prefix(SHEAF_TRY(persist([&] { return try_write(bytes); })));
  return {};
}

Result<void> Channel::handshake() {
  SHEAF_TRY(persist([&] { return try_handshake(); }));
  return {};
}

Result<Step> Channel::try_read(std::span<char> room) {
  if (socket_->is_cut) return broken();
  Result<Step> step =
      tls_ ? tls_->try_read(room)
           : step_of(recv(descriptor(), room.data(), room.size(), MSG_DONTWAIT), POLLIN);
  if (step && odometer) odometer->received += static_cast<std::int64_t>(step->bytes);
  return step;
}

Result<Step> Channel::try_write(std::string_view bytes) {
  Result<Step> step =
      tls_ ? tls_->try_write(bytes)
           : step_of(send(descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL),
                     POLLOUT);
  if (step && odometer) odometer->sent += static_cast<std::int64_t>(step->bytes);
  return step;
}

Result<Step> Channel::try_handshake() { return tls_ ? tls_->try_handshake() : Step{}; }
bool Channel::has_read_ahead() const { return tls_ && tls_->has_read_ahead(); }

Result<void> Channel::secure(const TlsContext& context) {
  tls_ = SHEAF_TRY(TlsSession::start(context, descriptor()));
  return {};
}

std::optional<Credential> Channel::credential() const {
  return tls_ ? tls_->credential() : std::nullopt;
}

int Channel::descriptor() const { return socket_ ? socket_->fd.get() : -1; }

Leash Channel::leash() const {
  Leash leash;
  leash.socket_ = socket_;
  return leash;
}

}  // namespace sheaf::net
