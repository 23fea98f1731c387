#include "exec/conduit.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

namespace sheaf::keeper {
namespace {

constexpr std::int64_t kLargestPipe = kMiB;  // That a user can ask for.

bool takes_more(int fd) {
  pollfd interest{.fd = fd, .events = POLLOUT};
  return poll(&interest, 1, 0) > 0;
}

}  // namespace

Fd copy_of(int fd) { return Fd(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

void Conduit::add(std::uint32_t channel, Fd source, Fd sink) {
  channels_[channel] = {std::move(source), std::move(sink)};
}

Result<std::array<Fd, 3>> Conduit::open_pipes() {
  std::array<Fd, 3> theirs;
  for (std::uint32_t stream = 0; stream < theirs.size(); ++stream) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("cannot make a pipe");
    const bool is_input = stream == STDIN_FILENO;
    theirs.at(stream) = Fd(ends[is_input ? 0 : 1]);
    Fd ours(ends[is_input ? 1 : 0]);
    fcntl(ours.get(), F_SETFL, O_NONBLOCK);
    is_input ? add(stream, {}, std::move(ours)) : add(stream, std::move(ours), {});
  }
  return theirs;
}

void Conduit::add_connection(std::uint32_t channel, Fd socket) {
  const int on = 1;
  setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  Fd sink = copy_of(socket.get());
  add(channel, std::move(socket), std::move(sink));
}

void Conduit::watch(Poll& poll) const {
  for (const auto& [number, channel] : channels_) {
    if (channel.room > 0) poll.watch(channel.source.get());
    if (!channel.unwritten.empty() || channel.is_ending) poll.watch(channel.sink.get(), POLLOUT);
  }
}

void Conduit::move(const Poll& poll) {
  for (auto& [number, channel] : channels_) {
    if (channel.room > 0 && poll.stirred(channel.source.get())) read_from(number, channel);
    if (poll.stirred(channel.sink.get())) write_to(number, channel);
  }
  std::erase_if(channels_, [](const auto& it) { return !it.second.source && !it.second.sink; });
}

void Conduit::read_from(std::uint32_t number, Channel& channel) {
  std::string bytes(static_cast<std::size_t>(std::min(channel.room, kLargestPiece)), '\0');
  const ssize_t count = read(channel.source.get(), bytes.data(), bytes.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (count <= 0) {
    channel.source = Fd();
    return said_.push_back({FrameKind::end, number});
  }
  bytes.resize(static_cast<std::size_t>(count));
  channel.room -= count;
  said_.push_back({.kind = FrameKind::data, .channel = number, .bytes = std::move(bytes)});
}

void Conduit::write_to(std::uint32_t number, Channel& channel) {
  const int fd = channel.sink.get();
  std::string_view rest = channel.unwritten;
  while (!rest.empty() && takes_more(fd)) {
    const ssize_t count = write(fd, rest.data(), std::min<std::size_t>(rest.size(), PIPE_BUF));
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) break;
    if (count < 0) {
      if (errno != EPIPE && number < kFirstConnection)
        writing_ = os_error("cannot write the output");
      channel.unwritten.clear();
      channel.sink = Fd();
      return said_.push_back({FrameKind::deaf, number});
    }
    rest.remove_prefix(static_cast<std::size_t>(count));
  }
  if (const std::size_t written = channel.unwritten.size() - rest.size(); written > 0) {
    channel.unwritten.erase(0, written);
    said_.push_back({FrameKind::credit, number, static_cast<std::int64_t>(written)});
  }
  if (!channel.is_ending || !channel.unwritten.empty()) return;
  if (number >= kFirstConnection) shutdown(fd, SHUT_WR);
  channel.sink = Fd();
}

void Conduit::hear(const Frame& frame) {
  const auto found = channels_.find(frame.channel);
  if (found == channels_.end()) return;
  Channel& channel = found->second;
  if (frame.kind == FrameKind::data && channel.sink) {
    // An end that ignores the window gets no more room for it.
    if (std::ssize(channel.unwritten) <= kWindow + kLargestPipe) channel.unwritten += frame.bytes;
  } else if (frame.kind == FrameKind::end) {
    channel.is_ending = true;
  } else if (frame.kind == FrameKind::deaf) {
    channel.source = Fd();
  } else if (frame.kind == FrameKind::credit) {
    const std::int64_t lacking = std::max<std::int64_t>(kWindow - channel.room, 0);
    channel.room += std::clamp<std::int64_t>(frame.value, 0, lacking);
  }
}

void Conduit::read_the_rest() {
  for (auto& [number, channel] : channels_) {
    if (number < kFirstConnection) channel.room += kLargestPipe;
  }
}

bool Conduit::is_held_up() const {
  return std::any_of(channels_.begin(), channels_.lower_bound(kFirstConnection),
                     [](const auto& it) { return it.second.source && it.second.room < kWindow; });
}

bool Conduit::has_read_all() const {
  return std::all_of(channels_.begin(), channels_.lower_bound(kFirstConnection),
                     [](const auto& it) { return !it.second.source; });
}

bool Conduit::has_written_all() const {
  return std::all_of(channels_.begin(), channels_.lower_bound(kFirstConnection),
                     [](const auto& it) { return it.second.unwritten.empty(); });
}

}  // namespace sheaf::keeper
