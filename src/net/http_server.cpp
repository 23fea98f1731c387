#include "net/http_server.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <deque>

#include "base/size.h"
#include "net/tabs.h"
#include "net/tcp.h"
#include "net/wire.h"

namespace sheaf::net {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;
using Parser = http::request_parser<http::string_body>;
using namespace std::chrono_literals;

struct Allowance {
  std::int64_t body_bytes;
  Duration time;  // To send a request, and again to take its answer.
};
constexpr Allowance kForMembers{64 * kMiB, 60s};
constexpr Allowance kForStrangers{16 * kKiB, 10s};
constexpr std::size_t kMostStrangers = 512;
constexpr std::size_t kFirstRead = 8 * kKiB;
constexpr std::size_t kLaterReads = 64 * kKiB;
constexpr Duration kAcceptPause = 100ms;

std::string status_line(unsigned status) {
  const std::string reason = http::obsolete_reason(http::int_to_status(status));
  return fmt::format("HTTP/1.1 {} {}\r\n", status, reason);
}

std::string bearer_of(const http::request<http::string_body>& message) {
  constexpr std::string_view kBearer = "Bearer ";
  const std::string authorization = message[http::field::authorization];
  return authorization.starts_with(kBearer) ? authorization.substr(kBearer.size()) : "";
}

class Connection final : public Exchange, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Channel channel, HttpServer::Handler handler, std::shared_ptr<Tabs> tabs)
      : wire_(loop, std::move(channel)),
        deadline_(loop),
        handler_(std::move(handler)),
        tabs_(std::move(tabs)) {
    leash = wire_.channel().leash();
  }

  ~Connection() override { owe(0); }

  void start_local() {
    ucred caller{};
    socklen_t size = sizeof caller;
    if (getsockopt(wire_.channel().descriptor(), SOL_SOCKET, SO_PEERCRED, &caller, &size) != 0) {
      return;
    }
    account = Account{caller.uid, caller.gid};
    is_stranger_ = false;
    open_tab(std::to_string(caller.uid));
    read_request();
  }

  void start_relayed(AttemptId from) {
    attempt = from;
    is_stranger_ = false;
    open_tab({});
    read_request();
  }

  void start_secure(const std::function<bool(const Credential&)>& known) {
    set_deadline();
    wire_.handshake([self = shared_from_this(), known](bool good) {
      if (!good) return;
      const auto shown = self->wire_.channel().credential();
      self->credential = shown;
      self->is_stranger_ = !shown || !known(*shown);
      if (shown && !self->is_stranger_) self->open_tab(shown->key);
      self->read_request();
    });
  }

  void start_web(const HttpServer::Security& security) {
    web_caller = network_of_caller(wire_.channel().descriptor());
    knows_bearer_ = security.knows_bearer;
    headers_ = security.headers;
    if (!security.context) return read_request();
    set_deadline();
    wire_.handshake([self = shared_from_this()](bool good) {
      if (good) self->read_request();
    });
  }

  [[nodiscard]] bool is_stranger() const { return is_stranger_; }

  void respond(Response response) override {
    write(fmt::format("{}Content-Length: {}\r\n{}\r\n{}", head_of(response), response.body.size(),
                      keep_alive_ ? "" : "Connection: close\r\n", response.body),
          [this] {
            if (keep_alive_) read_request();
          });
  }

  void upgrade(std::function<void(Channel)> taker) override {
    write(fmt::format("{}Connection: upgrade\r\nUpgrade: {}\r\n{}\r\n",
                      status_line(kSwitchingProtocols), kUpgradeProtocol,
                      patience ? fmt::format("Keep-Alive: timeout={}\r\n", patience->count()) : ""),
          [this, take = std::move(taker)] {
            Channel channel = wire_.release();
            if (patience) channel.patience = patience;
            take(std::move(channel));
          });
  }

  void stream(const Response& head, std::function<void(Channel)> taker) override {
    write(head_of(head) + "Connection: close\r\n\r\n",
          [this, take = std::move(taker)] { take(wire_.release()); });
  }

  void on_hang_up(Task task) override {
    hang_up_ = std::move(task);
    wire_.cancel();
    if (!hang_up_) return;
    receive(kFirstRead, [this](bool open) {
      if (!open) std::exchange(hang_up_, nullptr)();
    });
  }

 private:
  [[nodiscard]] const Allowance& allowance() const {
    return is_stranger_ ? kForStrangers : kForMembers;
  }

  [[nodiscard]] std::string head_of(const Response& response) const {
    return fmt::format("{}Content-Type: {}\r\n{}{}", status_line(response.status), response.type,
                       headers_, response.headers);
  }

  void open_tab(const std::string& caller) {
    const auto [tab, standing] = tabs_->open(caller, leash);
    tab_ = tab;
    is_one_too_many_ = standing != Tabs::Standing::within;
    if (standing == Tabs::Standing::far_over) leash.cut();
  }

  void owe(std::int64_t bytes) {
    if (tab_) tab_->bytes += bytes - std::exchange(owed_, bytes);
  }

  // A small request always passes, so that a user can still cancel what floods.
  [[nodiscard]] std::optional<std::string> excess() {
    // The site's own node, which shows a key, may have the same uid.
    const bool may_wait = parser_->get().method() == http::verb::get &&
                          (!account || bearer_of(parser_->get()).empty());
    if (is_one_too_many_ && parser_->is_header_done() && may_wait)
      return fmt::format("{} connections open", kMostConnectionsOfACaller);
    owe(std::ssize(buffer_) + std::ssize(parser_->get().body()));
    if (!tab_ || tab_->bytes <= kMostBytesOfACaller || owed_ <= kForStrangers.body_bytes) return {};
    return bytes_in_words(kMostBytesOfACaller) + " of requests under way";
  }

  void receive(std::size_t most, std::function<void(bool)> then) {
    wire_.read_some({static_cast<char*>(buffer_.prepare(most).data()), most},
                    [self = shared_from_this(), then = std::move(then)](std::size_t length) {
                      self->buffer_.commit(length);
                      then(length > 0);
                    });
  }

  void read_request() {
    std::ignore = std::exchange(request, {});
    parser_ = std::make_unique<Parser>();
    parser_->body_limit(
        static_cast<std::uint64_t>((knows_bearer_ ? kForMembers : allowance()).body_bytes));
    set_deadline();
    parse();
  }

  void parse() {
    error_code error;
    while (buffer_.size() > 0 && !error && !parser_->is_done()) {
      const bool had_head = parser_->is_header_done();
      buffer_.consume(parser_->put(buffer_.data(), error));
      if (knows_bearer_ && !had_head && parser_->is_header_done()) size_up_browser(error);
    }
    // A chunk's header is the one part for which the parser would wait without limit.
    if (std::ssize(buffer_) > allowance().body_bytes) error = http::error::body_limit;
    if (error && error != http::error::need_more) {
      refuse(error);
    } else if (const std::optional<std::string> limit = excess()) {
      keep_alive_ = false;
      respond(refusal({ErrorCode::conflict, "one caller may have at most " + *limit,
                       "let some of them finish, and try again"}));
    } else if (parser_->is_done()) {
      dispatch(std::exchange(parser_, nullptr)->release());
    } else {
      receive(parser_->is_header_done() ? kLaterReads : kFirstRead, [this](bool open) {
        // A browser may be on a slow line.
        if (open && knows_bearer_ && !is_stranger_ && parser_->is_header_done()) set_deadline();
        if (open) parse();
      });
    }
  }

  // Each request says anew who is calling.
  void size_up_browser(error_code& error) {
    is_stranger_ = !knows_bearer_(bearer_of(parser_->get()));
    if (!is_stranger_ && !tab_) open_tab(bearer_of(parser_->get()));
    const auto most = static_cast<std::uint64_t>(allowance().body_bytes);
    parser_->body_limit(most);
    if (parser_->content_length().value_or(0) > most) error = http::error::body_limit;
    set_deadline();
  }

  void dispatch(http::request<http::string_body> message) {
    deadline_.cancel();
    keep_alive_ = message.keep_alive() && !is_stranger_;
    request = {.method = message.method_string(),
               .body = std::move(message.body()),
               .bearer = bearer_of(message),
               .upgrade = message[http::field::upgrade] == kUpgradeProtocol,
               .host = message[http::field::host],
               .origin = message[http::field::origin]};
    if (set_target(request, message.target())) {
      handler_(shared_from_this());
    } else {
      refuse(http::error::bad_target);
    }
  }

  void refuse(error_code error) {
    keep_alive_ = false;
    if (error == http::error::body_limit && knows_bearer_ && is_stranger_) {
      return respond(refusal({.code = ErrorCode::forbidden,
                              .message = "you are not signed in",
                              .field = std::string(kSessionField)}));
    }
    respond(refusal({.message = error != http::error::body_limit
                                    ? "malformed HTTP request: " + error.message()
                                    : fmt::format("the request is over the limit of {}{}",
                                                  bytes_in_words(allowance().body_bytes),
                                                  is_stranger_ ? " for a caller that has not "
                                                                 "joined, or was revoked"
                                                               : "")}));
  }

  void write(std::string text, Task then) {
    on_hang_up(nullptr);
    owe(std::ssize(text));
    set_deadline();
    answer_ = std::move(text);
    wire_.write_all(answer_, [self = shared_from_this(), then = std::move(then)](bool whole) {
      self->deadline_.cancel();
      self->answer_ = std::string();
      self->owe(0);
      if (whole) then();
    });
  }

  void set_deadline() {
    deadline_.after(allowance().time, [this] { leash.cut(); });
  }

  Wire wire_;
  Timer deadline_;
  HttpServer::Handler handler_;
  std::shared_ptr<Tabs> tabs_;
  std::shared_ptr<Tab> tab_;  // Once the caller is known.
  std::int64_t owed_ = 0;
  bool is_one_too_many_ = false;
  boost::beast::flat_buffer buffer_;
  std::unique_ptr<Parser> parser_;
  std::string answer_;
  bool is_stranger_ = true;
  bool keep_alive_ = false;
  Task hang_up_;
  std::function<bool(const std::string&)> knows_bearer_;
  std::string headers_;
};

}  // namespace

struct HttpServer::Listener {
  void await_caller() {
    wire.await(POLLIN, [this] {
      Fd socket(accept4(wire.channel().descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
      if (!socket && errno != EAGAIN && errno != ECONNABORTED) {
        // Out of descriptors, most likely. Trying again at once would spin.
        pause.after(kAcceptPause, [this] { await_caller(); });
        return;
      }
      if (socket) greet(Channel(std::move(socket)));
      await_caller();
    });
  }

  void greet(Channel channel) {
    if (!security.context && !security.knows_bearer) {
      std::make_shared<Connection>(loop, std::move(channel), handler, tabs)->start_local();
      return;
    }
    tune_tcp(channel.descriptor());
    if (security.context && !channel.secure(*security.context)) return;
    make_room();
    const auto connection = std::make_shared<Connection>(loop, std::move(channel), handler, tabs);
    strangers.push_back(connection);
    security.knows_bearer ? connection->start_web(security)
                          : connection->start_secure(security.known);
  }

  // The oldest goes, so that idle connections cannot keep members out.
  void make_room() {
    std::erase_if(strangers, [](const std::weak_ptr<Connection>& weak) {
      const auto connection = weak.lock();
      return !connection || !connection->is_stranger();
    });
    if (strangers.size() < kMostStrangers) return;
    strangers.front().lock()->leash.cut();
    strangers.pop_front();
  }

  Loop& loop;
  Wire wire;
  Timer pause;
  Handler handler;
  Security security;
  std::deque<std::weak_ptr<Connection>> strangers;
  std::shared_ptr<Tabs> tabs = std::make_shared<Tabs>();
};

HttpServer::HttpServer(Loop& loop, Fd listener, Handler handler, Security security) {
  fcntl(listener.get(), F_SETFL, O_NONBLOCK);
  listener_.reset(new Listener{loop, Wire(loop, Channel(std::move(listener))), Timer(loop),
                               std::move(handler), std::move(security)});
  listener_->await_caller();
}

HttpServer::~HttpServer() = default;

void serve_attempt(Loop& loop, Channel channel, AttemptId attempt, HttpServer::Handler handler) {
  std::make_shared<Connection>(loop, std::move(channel), std::move(handler),
                               std::make_shared<Tabs>())
      ->start_relayed(attempt);
}

}  // namespace sheaf::net
