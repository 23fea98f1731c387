#include "net/http_client.h"

#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/basic_dynamic_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "base/size.h"
#include "base/text.h"

namespace sheaf::net {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using boost::system::error_code;

constexpr std::int64_t kLargestAnswer = 1024 * kMiB;

// Beast's blocking calls on an Asio socket cannot time out, and this needs no event loop.
struct BeastStream {
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, error_code& error) {
    const asio::mutable_buffer part = beast::buffers_front(buffers);
    return noting(channel.read_some({static_cast<char*>(part.data()), part.size()}), error);
  }

  template <class Buffers>
  std::size_t write_some(const Buffers& buffers, error_code& error) {
    const std::string bytes = beast::buffers_to_string(buffers);
    return noting(channel.write_all(bytes).map([&] { return bytes.size(); }), error);
  }

  // Beast checks that the throwing forms exist, and never calls them.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <class Buffers>
  std::size_t write_some(const Buffers& buffers);

  std::size_t noting(const Result<std::size_t>& moved, error_code& error) {
    error = moved ? error_code() : error_code(asio::error::connection_reset);
    if (!moved) trouble = moved.error();
    return moved.value_or(0);
  }

  Channel& channel;
  Error trouble{.code = ErrorCode::unreachable, .message = "its answer is not HTTP"};
};

}  // namespace

Result<Response> round_trip(Channel& channel, const Request& request) {
  http::request<http::string_body> message(http::string_to_verb(request.method), target_of(request),
                                           11, request.body);
  message.set(http::field::host, request.host);
  // Only a connection that cost a handshake is worth keeping.
  message.keep_alive(channel.is_secure());
  if (request.upgrade) {
    message.set(http::field::connection, "upgrade");
    message.set(http::field::upgrade, kUpgradeProtocol);
  }
  if (!request.bearer.empty()) message.set(http::field::authorization, "Bearer " + request.bearer);
  message.prepare_payload();

  BeastStream stream{channel};
  error_code error;
  http::write(stream, message, error);
  beast::flat_buffer buffer(kLargestAnswer);
  // A string would take all the room that the other end says it needs, before any has come.
  http::response_parser<http::basic_dynamic_body<beast::flat_buffer>> parser;
  parser.body_limit(kLargestAnswer);
  // A site that refuses a request part way has still said why.
  http::read(stream, buffer, parser, error);
  if (error == http::error::body_limit || error == http::error::buffer_overflow)
    return invalid("the answer is over the limit of " + bytes_in_words(kLargestAnswer));
  if (error) return fail(stream.trouble);
  Response response{.status = parser.get().result_int(),
                    .body = beast::buffers_to_string(parser.get().body().data())};
  const std::string keep_alive = parser.get()[http::field::keep_alive];
  const auto seconds = parse_integer<int>(split(keep_alive, '=').back());
  if (seconds) response.patience = Seconds{*seconds};
  return response;
}

}  // namespace sheaf::net
