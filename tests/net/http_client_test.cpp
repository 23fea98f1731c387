#include "net/http_client.h"

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>

namespace sheaf::net {
namespace {

std::string refusal_of(std::string_view answer) {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const Fd server(ends[1]);
  EXPECT_TRUE(write_all(server.get(), answer, "the socket"));
  shutdown(server.get(), SHUT_WR);
  Channel channel{Fd(ends[0])};
  const Result<Response> response = round_trip(channel, {.path = "/"});
  return response ? "" : response.error().message;
}

TEST(HttpClient, RefusesAnAnswerThatCouldNotBeHeld) {
  EXPECT_EQ(refusal_of("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"), "");
  for (const std::string head : {"Content-Length: 999999999999999\r\n\r\n",
                                 "Transfer-Encoding: chunked\r\n\r\nfffffffffff\r\n"}) {
    EXPECT_EQ(refusal_of("HTTP/1.1 200 OK\r\n" + head + "{}"),
              "the answer is over the limit of 1 GiB");
  }
}

}  // namespace
}  // namespace sheaf::net
