// channel.h: a connected socket, used by one thread at a time.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/posix.h"

namespace sheaf::net {

class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  // How long the calls below bear with an end that neither sends nor receives. Empty for ever.
  std::optional<Duration> patience = Seconds{60};

  // Both block. Every error is ErrorCode::unreachable, and so is the end of the stream.
  [[nodiscard]] Result<std::size_t> read_some(std::span<char> room);
  [[nodiscard]] Result<void> write_all(std::string_view bytes);

  // Another thread may shutdown(2) it, to make a blocked call fail.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] Fd release() && { return std::move(socket_); }

 private:
  [[nodiscard]] Result<void> await(short event) const;

  Fd socket_;
};

}  // namespace sheaf::net
