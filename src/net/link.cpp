#include "net/link.h"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <string>

#include "base/size.h"

namespace sheaf::net {
namespace {

// Room for the largest script and environment, with every byte escaped.
constexpr std::size_t kLongestMessage = 64 * kMiB;
constexpr std::size_t kReadSize = 16 * kKiB;

}  // namespace

namespace asio = boost::asio;
using boost::system::error_code;

struct Link::Stream : std::enable_shared_from_this<Stream> {
  Stream(Loop& loop, Fd fd, Handlers given)
      : socket(loop.context(), asio::local::stream_protocol(), fd.release()),
        handlers(std::move(given)) {}

  void read() {
    socket.async_read_some(asio::buffer(block),
                           [self = shared_from_this()](error_code error, std::size_t length) {
                             if (!self->socket.is_open()) return;
                             if (error || self->partial.size() > kLongestMessage) {
                               self->handlers.on_close();
                             } else {
                               self->deliver({self->block.data(), length});
                             }
                           });
  }

  void deliver(std::string_view bytes) {
    for (std::size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
      const std::string_view rest = bytes.substr(0, end);
      handlers.on_message(partial.empty() ? rest : std::exchange(partial, {}).append(rest));
      if (!socket.is_open()) return;
      bytes.remove_prefix(end + 1);
    }
    partial += bytes;
    read();
  }

  // A failed write is left for the reader to report, after what the other end had already sent.
  void write() {
    if (!sending.empty() || queued.empty()) return;
    sending = std::exchange(queued, {});
    asio::async_write(socket, asio::buffer(sending),
                      [self = shared_from_this()](error_code error, std::size_t /*length*/) {
                        if (error) return;
                        self->sending.clear();
                        self->write();
                      });
  }

  asio::local::stream_protocol::socket socket;
  Handlers handlers;
  std::array<char, kReadSize> block;
  std::string partial;
  std::string queued;
  std::string sending;
};

Link::Link(Loop& loop, Channel channel, Handlers handlers)
    : stream_(std::make_shared<Stream>(loop, std::move(channel).release(), std::move(handlers))) {
  stream_->read();
}

Link::~Link() {
  error_code ignored;
  std::ignore = stream_->socket.close(ignored);
}

void Link::send(std::string_view message) {
  const bool first = stream_->queued.empty();
  stream_->queued.append(message).push_back('\n');
  if (first) asio::post(stream_->socket.get_executor(), [stream = stream_] { stream->write(); });
}

void Link::flush() { stream_->write(); }

}  // namespace sheaf::net
