// What a caller sends to a site, and what a site answers, over a pair of sockets.

#include <sys/socket.h>

#include <array>

#include "fuzz.h"
#include "net/http_client.h"
#include "net/http_server.h"
#include "net/wire.h"

namespace sheaf {
namespace {

// The first can read the bytes, and then the end of the stream.
std::pair<Fd, Fd> sockets_with(std::string_view bytes) {
  std::array<int, 2> ends{};
  must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  certain(write_all(ends[1], bytes, "the socket"));
  shutdown(ends[1], SHUT_WR);
  return {Fd(ends[0]), Fd(ends[1])};
}

void answer(const std::shared_ptr<net::Exchange>& exchange) {
  const net::Request request{.path = exchange->request.path};
  net::Request again;
  must(net::set_target(again, net::target_of(request)) && again.path == request.path, request.path);
  exchange->request.upgrade ? exchange->upgrade([](net::Channel /*channel*/) {})
                            : exchange->respond({});
}

void as_server(std::string_view bytes) {
  auto [near, far] = sockets_with(bytes);
  net::Loop loop;
  net::serve_attempt(loop, net::Channel(std::move(near)), AttemptId{1}, answer);
  net::Wire caller(loop, net::Channel(std::move(far)));
  std::array<char, 4096> room{};
  std::string answers;
  std::function<void(std::size_t)> take = [&](std::size_t length) {
    answers.append(room.data(), length);
    length > 0 ? caller.read_some(room, take) : loop.stop();
  };
  caller.read_some(room, take);
  loop.run();
  must(answers.empty() || answers.starts_with("HTTP/1.1 "), answers);
}

void as_client(std::string_view bytes) {
  auto [near, far] = sockets_with(bytes);
  net::Channel channel(std::move(near));
  const Result<net::Response> response = net::round_trip(channel, {.path = "/"});
  if (accepted(response)) std::ignore = net::error_in(*response);
}

}  // namespace

void fuzz(std::string_view input) {
  as_server(input);
  as_client(input);
}

}  // namespace sheaf
