// wire.h: a Channel driven by the loop. For this folder only.
//
// A handler runs from the loop, never inside the call that was given it, and may destroy the wire.
// One read and one write may be under way at a time.
#pragma once

#include <functional>
#include <memory>

#include "net/channel.h"
#include "net/loop.h"

namespace sheaf::net {

class Wire {
 public:
  Wire(Loop& loop, Channel channel);
  ~Wire();

  // `then` gets 0 bytes if the stream has ended or broken.
  void read_some(std::span<char> room, std::function<void(std::size_t)> then);
  // Writes at once what the socket takes. The bytes must stay where they are until `then`.
  void write_all(std::string_view bytes, std::function<void(bool)> then);
  void handshake(std::function<void(bool)> then);

  // When poll(2) would report the event.
  void await(short event, Task task);

  // No handler that was given so far will run.
  void cancel();

  [[nodiscard]] const Channel& channel() const { return channel_; }
  // Cancels too. Only destroying the wire may follow.
  [[nodiscard]] Channel release();

 private:
  void soon(Task task);
  void read_now(std::span<char> room, std::function<void(std::size_t)> then);

  struct Watcher;
  Loop& loop_;
  Channel channel_;
  std::unique_ptr<Watcher> watcher_;
  std::shared_ptr<char> era_;  // A handler runs only if the one that it was given in still lasts.
};

}  // namespace sheaf::net
