// link.h: a two-way stream of one-line messages over a connected socket.
//
// Between machines, where an end can vanish without a word, both ends send heartbeats, and a link
// closes when it has heard nothing for its channel's patience. Within one machine it is wholly
// idle.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "net/channel.h"
#include "net/loop.h"

namespace sheaf::net {

// Destroying a link closes it: no handler is called afterwards, and unsent messages are dropped. A
// handler may destroy its own link.
class Link {
 public:
  struct Handlers {
    std::function<void(std::string_view)> on_message;
    Task on_close;  // The other end has gone, and all that it sent has been handed over.
  };

  Link(Loop& loop, Channel channel, Handlers handlers);
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link();

  // Never blocks. Messages sent in one turn of the loop leave in one write.
  void send(std::string_view message);
  // Writes now what is waiting, as far as the socket takes it, for a link that is about to close.
  void flush();

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

}  // namespace sheaf::net
