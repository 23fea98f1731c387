#include "cli/client.h"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "base/posix.h"
#include "net/endpoint.h"
#include "net/http_client.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration kFirstPause = 10ms;
constexpr Duration kLongestPause = 500ms;
constexpr Duration kStreamPatience = 60s;

}  // namespace

Result<net::Response> Client::attempt(const net::Request& request,
                                      std::optional<Duration> patience) {
  const std::string where = home_.root.string();
  auto socket = connect_unix(home_.socket());
  if (!socket) {
    if (access(home_.socket().c_str(), W_OK) != 0 && errno == EACCES) {
      return fail(ErrorCode::unreachable, fmt::format("you may not use the site in {}", where),
                  "it serves only the user who started it, or a folder above it is closed to you");
    }
    return fail(ErrorCode::unreachable, fmt::format("no site is running in {}", where),
                "start one with `sheaf up`");
  }
  connected_ = true;
  net::Channel channel(*std::move(socket));
  channel.patience = patience;
  return net::round_trip(channel, request).map_error([&](Error error) {
    error.hint = "`sheaf up` starts it if it has stopped; its log is " + home_.log(Daemon::site);
    return located("lost the site in " + where, std::move(error));
  });
}

Result<std::string> Client::call(const net::Request& request, Persistence how) {
  auto response = attempt(request, how.patience);
  const auto deadline = Clock::now() + how.retry_for;
  for (Duration pause = kFirstPause; !response && connected_ && Clock::now() < deadline;
       pause = std::min(2 * pause, kLongestPause)) {
    std::this_thread::sleep_for(pause);
    response = attempt(request, how.patience);
  }
  if (!response) return fail(response.error());
  if (response->status == 200) return std::move(response->body);
  return fail(net::error_in(*response));
}

Result<net::Channel> Client::open_stream(net::Request request) {
  return net::open_stream({.socket = home_.socket()}, std::move(request), kStreamPatience);
}

std::string job_path(const TaskRef& job, std::string_view route) {
  return fmt::format("/v1/jobs/{}{}{}", job.text(), route.empty() ? "" : "/", route);
}

}  // namespace sheaf::cli
