#include "net/http_client.h"

#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <climits>

namespace sheaf::net {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using boost::system::error_code;

// Beast's blocking calls on an Asio socket cannot time out, and this needs no event loop.
class PatientStream {
 public:
  PatientStream(int fd, std::optional<Duration> patience)
      : fd_(fd),
        timeout_ms_(patience ? static_cast<int>(std::min(*patience, Duration{INT_MAX}).count())
                             : -1) {}

  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, error_code& error) {
    const asio::mutable_buffer part = beast::buffers_front(buffers);
    const std::size_t count =
        transfer(POLLIN, error, [&] { return recv(fd_, part.data(), part.size(), MSG_DONTWAIT); });
    if (count == 0 && !error) error = asio::error::eof;
    return count;
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    std::vector<iovec> parts;
    for (const asio::const_buffer part : beast::buffers_range_ref(buffers)) {
      parts.push_back({const_cast<void*>(part.data()), part.size()});
    }
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    return transfer(POLLOUT, error,
                    [&] { return sendmsg(fd_, &message, MSG_DONTWAIT | MSG_NOSIGNAL); });
  }

  // Beast checks that the throwing forms exist, and never calls them.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers);

 private:
  template <class Call>
  std::size_t transfer(short event, error_code& error, Call call) {
    error = {};
    while (!error) {
      if (const ssize_t count = call(); count >= 0) return static_cast<std::size_t>(count);
      pollfd watched{.fd = fd_, .events = event};
      if (errno != EAGAIN && errno != EINTR) {
        error.assign(errno, boost::system::system_category());
      } else if (poll(&watched, 1, timeout_ms_) == 0) {
        error = asio::error::timed_out;
      }
    }
    return 0;
  }

  int fd_;
  int timeout_ms_;
};

}  // namespace

Result<Response> round_trip(const Fd& socket, const Request& request,
                            std::optional<Duration> patience) {
  http::request<http::string_body> message(http::string_to_verb(request.method), target_of(request),
                                           11, request.body);
  message.set(http::field::host, "sheaf");
  message.set(http::field::connection, request.upgrade ? "upgrade" : "close");
  if (request.upgrade) message.set(http::field::upgrade, kUpgradeProtocol);
  if (!request.bearer.empty()) message.set(http::field::authorization, "Bearer " + request.bearer);
  message.prepare_payload();

  PatientStream stream(socket.get(), patience);
  error_code error;
  http::write(stream, message, error);
  beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  parser.body_limit(boost::none);
  // A server that refuses a request part way has still said why.
  if (error != asio::error::timed_out) http::read(stream, buffer, parser, error);
  if (error == asio::error::timed_out) return fail(ErrorCode::unreachable, "it does not answer");
  if (error) return fail(ErrorCode::unreachable, "the connection broke");
  return Response{.status = parser.get().result_int(), .body = std::move(parser.get().body())};
}

}  // namespace sheaf::net
