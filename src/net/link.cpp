#include "net/link.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <string>

#include "base/size.h"

namespace sheaf::net {
namespace {

// Room for the largest script and environment, with every byte escaped.
constexpr std::size_t kLongestMessage = 64 * kMiB;

}  // namespace

namespace asio = boost::asio;
using boost::system::error_code;

struct Link::Stream : std::enable_shared_from_this<Stream> {
  Stream(Loop& loop, Fd fd, Handlers given)
      : socket(loop.context(), asio::local::stream_protocol(), fd.release()),
        handlers(std::move(given)) {}

  void read() {
    asio::async_read_until(socket, asio::dynamic_buffer(received, kLongestMessage), '\n',
                           [self = shared_from_this()](error_code error, std::size_t /*length*/) {
                             if (!self->socket.is_open()) return;
                             error ? self->handlers.on_close() : self->deliver();
                           });
  }

  void deliver() {
    std::size_t start = 0;
    for (std::size_t end = 0; (end = received.find('\n', start)) != std::string::npos;) {
      handlers.on_message(std::string_view(received).substr(start, end - start));
      if (!socket.is_open()) return;
      start = end + 1;
    }
    received.erase(0, start);
    read();
  }

  // A failed write is left for the reader to report, after what the other end had already sent.
  void write() {
    sending = std::exchange(queued, {});
    writing = !sending.empty();
    if (!writing) return;
    asio::async_write(socket, asio::buffer(sending),
                      [self = shared_from_this()](error_code error, std::size_t /*length*/) {
                        if (!error) self->write();
                      });
  }

  asio::local::stream_protocol::socket socket;
  Handlers handlers;
  std::string received;
  std::string queued;
  std::string sending;
  bool writing = false;
};

Link::Link(Loop& loop, Fd socket, Handlers handlers)
    : stream_(std::make_shared<Stream>(loop, std::move(socket), std::move(handlers))) {
  stream_->read();
}

Link::~Link() {
  error_code ignored;
  std::ignore = stream_->socket.close(ignored);
}

void Link::flush() {
  if (stream_->sending.empty()) stream_->write();
}

void Link::send(std::string_view message) {
  stream_->queued.append(message).push_back('\n');
  if (std::exchange(stream_->writing, true)) return;
  asio::post(stream_->socket.get_executor(), [stream = stream_] {
    if (stream->sending.empty()) stream->write();
  });
}

}  // namespace sheaf::net
