// splice.h: turns the frames of one channel into a socket, as exec/conduit.h does without a loop.
#pragma once

#include <functional>
#include <memory>

#include "model/frame.h"
#include "net/channel.h"
#include "net/loop.h"

namespace sheaf::net {

class Splice {
 public:
  // `say` must not destroy it.
  Splice(Loop& loop, Channel channel, std::function<void(Frame)> say);
  ~Splice();

  // Gives false if the other end has sent more than it was given room for.
  [[nodiscard]] bool hear(const Frame& frame);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sheaf::net
