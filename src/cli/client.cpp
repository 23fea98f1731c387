#include "cli/client.h"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "base/accounts.h"
#include "base/process.h"
#include "net/http_client.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration kFirstPause = 10ms;
constexpr Duration kLongestPause = 500ms;
constexpr Duration kDialPatience = 30s;
constexpr Duration kStreamPatience = 60s;
constexpr Duration kLongestKept = 30s;  // Well before the site would close it.

}  // namespace

Client::Client(Home home) : home_(std::move(home)) {
  if (access(home_.socket().c_str(), F_OK) == 0 || errno != ENOENT) return;
  auto login = net::Membership::recall(home_.login());
  if (login) {
    login_ = *std::move(login);
  } else {
    unusable_ = login.error();
  }
}

Client::Client() : Client(Home::serving()) {
  job_socket_ = environment_variable("SHEAF_JOB_SOCKET");
  if (!environment_variable("SHEAF_JOB_PORTABLE").empty()) speak_for_job();
}

void Client::speak_for_job() {
  if (job_socket_.empty()) return;
  is_job_ = true;
  login_.reset();
  unusable_.reset();
  if (!environment_variable("SHEAF_JOB_PORTABLE").empty())
    guest_ = Identity{.name = environment_variable("USER"), .guest = true};
}

std::string Client::user_name() const {
  return is_remote() ? login()->name : login_of(geteuid()).name;
}

net::Endpoint Client::endpoint() const {
  return login_ ? login_->site : net::Endpoint{.socket = home_.socket()};
}

Error Client::no_local_site() const {
  const std::string where = home_.root.string();
  if (access(home_.socket().c_str(), W_OK) != 0 && errno == EACCES) {
    return {ErrorCode::unreachable, fmt::format("you may not use the site in {}", where),
            "it serves only the user who started it, or a folder above it is closed to you"};
  }
  if (const auto node = net::Membership::recall(home_.node()).value_or(std::nullopt)) {
    return {ErrorCode::unreachable,
            fmt::format("{} is node {} of site {}, and nobody is logged in here", where,
                        node->identity.name, node->identity.site),
            "run this at the site, or `sheaf join` with a token from `sheaf invite user`; "
            "a node's own commands are `sheaf owner`, `doctor`, `down` and `leave`"};
  }
  return {ErrorCode::unreachable, fmt::format("no site is running in {}", where),
          "start one with `sheaf up`"};
}

Result<net::Channel> Client::connect() {
  if (unusable_) return fail(*unusable_);
  auto kept = std::exchange(kept_, std::nullopt);
  // One that is readable has been closed.
  if (kept && Clock::now() < kept_until_ && !await_readable(kept->descriptor(), {})) {
    return *std::move(kept);
  }
  if (!is_job_) {
    auto channel = net::dial(endpoint(), kDialPatience);
    if (channel || login_) return channel;
    if (job_socket_.empty()) return fail(no_local_site());
  }
  return net::dial({.socket = job_socket_}, kDialPatience).map_error([](const Error& error) {
    return Error{ErrorCode::unreachable, "the job cannot call its site: " + error.message,
                 "only its script can, on its first node and while it runs"};
  });
}

Result<std::string> Client::attempt(const net::Request& request, std::optional<Duration> patience) {
  net::Channel channel = SHEAF_TRY(connect());
  connected_ = true;
  channel.patience = patience;
  net::Response response = SHEAF_TRY(net::round_trip(channel, request).map_error([&](Error error) {
    if (login_) return located("lost site " + login_->identity.site, std::move(error));
    if (is_job_) return located("the job has lost its site", std::move(error));
    error.hint = "`sheaf up` starts it if it has stopped; its log is " + home_.log(Daemon::site);
    return located("lost the site in " + home_.root.string(), std::move(error));
  }));
  if (response.status != 200) return fail(net::error_in(response));
  if (login_) {
    kept_ = std::move(channel);
    kept_until_ = Clock::now() + kLongestKept;
  }
  return std::move(response.body);
}

Result<std::string> Client::call(const net::Request& request, Persistence how) {
  const auto once = [&] {
    const auto plainly = [&] { return attempt(request, how.patience); };
    return login_ ? login_->use(plainly) : plainly();
  };
  auto answer = once();
  const auto is_lost = [&] { return !answer && answer.error().code == ErrorCode::unreachable; };
  const auto deadline = Clock::now() + how.retry_for;
  for (Duration pause = kFirstPause; is_lost() && connected_ && Clock::now() < deadline;
       pause = std::min(2 * pause, kLongestPause)) {
    std::this_thread::sleep_for(pause);
    answer = once();
  }
  return answer;
}

Result<net::Channel> Client::open_stream(net::Request request) {
  request.upgrade = true;
  const auto open = [&]() -> Result<net::Channel> {
    net::Channel channel = SHEAF_TRY(connect());
    channel.patience = kStreamPatience;
    const net::Response response = SHEAF_TRY(net::round_trip(channel, request));
    if (response.status != net::kSwitchingProtocols) return fail(net::error_in(response));
    return channel;
  };
  return login_ ? login_->use(open) : open();
}

std::string job_path(const TaskRef& job, std::string_view route) {
  return fmt::format("/v1/jobs/{}{}{}", job.text(), route.empty() ? "" : "/", route);
}

}  // namespace sheaf::cli
