#include "net/wire.h"

#include <poll.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace sheaf::net {

using boost::system::error_code;
using Descriptor = boost::asio::posix::stream_descriptor;

struct Wire::Watcher : Descriptor {
  using Descriptor::Descriptor;
};

Wire::Wire(Loop& loop, Channel channel)
    : loop_(loop),
      channel_(std::move(channel)),
      watcher_(std::make_unique<Watcher>(loop.context(), channel_.descriptor())),
      era_(std::make_shared<char>()) {}

// The descriptor is the channel's to close.
Wire::~Wire() { watcher_->release(); }

void Wire::read_some(std::span<char> room, std::function<void(std::size_t)> then) {
  Task read = [this, room, then = std::move(then)]() mutable { read_now(room, std::move(then)); };
  channel_.has_read_ahead() ? soon(std::move(read)) : await(POLLIN, std::move(read));
}

void Wire::read_now(std::span<char> room, std::function<void(std::size_t)> then) {
  const Step step = channel_.try_read(room).value_or(Step{});
  if (step.awaits == 0) {
    then(step.bytes);
    return;
  }
  await(step.awaits,
        [this, room, then = std::move(then)]() mutable { read_now(room, std::move(then)); });
}

void Wire::write_all(std::string_view bytes, std::function<void(bool)> then) {
  while (!bytes.empty()) {
    const auto step = channel_.try_write(bytes);
    if (!step) break;
    bytes.remove_prefix(step->bytes);
    if (step->awaits == 0) continue;
    await(step->awaits,
          [this, bytes, then = std::move(then)]() mutable { write_all(bytes, std::move(then)); });
    return;
  }
  soon([then = std::move(then), whole = bytes.empty()] { then(whole); });
}

void Wire::handshake(std::function<void(bool)> then) {
  const auto step = channel_.try_handshake();
  if (step && step->awaits != 0) {
    await(step->awaits, [this, then = std::move(then)]() mutable { handshake(std::move(then)); });
  } else {
    soon([then = std::move(then), good = step.has_value()] { then(good); });
  }
}

void Wire::await(short event, Task task) {
  watcher_->async_wait(event == POLLIN ? Descriptor::wait_read : Descriptor::wait_write,
                       [era = std::weak_ptr(era_), task = std::move(task)](error_code /*error*/) {
                         if (!era.expired()) task();
                       });
}

void Wire::soon(Task task) {
  loop_.post([era = std::weak_ptr(era_), task = std::move(task)] {
    if (!era.expired()) task();
  });
}

void Wire::cancel() {
  era_ = std::make_shared<char>();
  error_code ignored;
  std::ignore = watcher_->cancel(ignored);
}

Channel Wire::release() {
  era_.reset();
  watcher_->release();
  return std::move(channel_);
}

}  // namespace sheaf::net
