// channel.h: a connected socket, plain or under TLS, used by one thread at a time.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/posix.h"

namespace sheaf::net {

class TlsContext;
class TlsSession;
struct SharedSocket;

// What a call that never blocks has done: moved some bytes, or found what it must poll(2) for.
struct Step {
  std::size_t bytes = 0;
  short awaits = 0;
};

// A certificate of the site's signing, whose key the other end has proved that it holds.
struct Credential {
  std::string key;  // Its fingerprint.
  Instant expiry{};
};

// Lets any thread break a connection, wherever its Channel has moved. Does not keep it open.
class Leash {
 public:
  void cut() const;
  [[nodiscard]] bool is_closed() const { return socket_.expired(); }
  bool operator==(const Leash& other) const {
    return !socket_.owner_before(other.socket_) && !other.socket_.owner_before(socket_);
  }

 private:
  friend class Channel;
  std::weak_ptr<SharedSocket> socket_;
};

// Counts the bytes of any number of channels, on any threads.
struct Odometer {
  std::atomic<std::int64_t> sent = 0;
  std::atomic<std::int64_t> received = 0;
};

class Channel {
 public:
  // `tunnel` is a child process that carries the connection, and is ended with it.
  explicit Channel(Fd socket, pid_t tunnel = 0);
  Channel(Channel&& other) noexcept;
  Channel& operator=(Channel&& other) noexcept;
  ~Channel();

  // How long the calls below bear with an end that neither sends nor receives. Empty for ever.
  std::optional<Duration> patience = Seconds{60};
  std::shared_ptr<Odometer> odometer;

  // All four block. Every error is ErrorCode::unreachable, and so is the end of the stream, except
  // that a handshake with the wrong site is a conflict.
  [[nodiscard]] Result<std::size_t> read_some(std::span<char> room);
  [[nodiscard]] Result<void> read_exactly(std::span<char> room) {
    while (!room.empty()) room = room.subspan(SHEAF_TRY(read_some(room)));
    return {};
  }
  [[nodiscard]] Result<void> write_all(std::string_view bytes);
  [[nodiscard]] Result<void> handshake();

  // The same without blocking. A write that has to wait must be repeated with the same bytes.
  [[nodiscard]] Result<Step> try_read(std::span<char> room);
  [[nodiscard]] Result<Step> try_write(std::string_view bytes);
  [[nodiscard]] Result<Step> try_handshake();
  // If so, a read may succeed although the descriptor is not readable.
  [[nodiscard]] bool has_read_ahead() const;

  // A handshake must follow.
  [[nodiscard]] Result<void> secure(const TlsContext& context);
  [[nodiscard]] bool is_secure() const { return tls_ != nullptr; }
  [[nodiscard]] std::optional<Credential> credential() const;

  // Another thread may shutdown(2) it, to make a blocked call fail.
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] Leash leash() const;

 private:
  template <class Try>
  [[nodiscard]] Result<std::size_t> persist(Try attempt) const;

  std::shared_ptr<SharedSocket> socket_;
  std::unique_ptr<TlsSession> tls_;
};

}  // namespace sheaf::net
