#include "net/http_server.h"

#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>

#include "base/size.h"

namespace sheaf::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Socket = asio::local::stream_protocol::socket;
using namespace std::chrono_literals;

constexpr std::int64_t kLargestBody = 64 * kMiB;
constexpr Duration kPatience = 60s;  // With a caller that neither finishes sending nor receives.
constexpr Duration kAcceptPause = 100ms;

class Connection final : public Exchange, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Socket socket, HttpServer::Handler handler)
      : socket_(std::move(socket)), deadline_(loop), handler_(std::move(handler)) {}

  void start() {
    ucred caller{};
    socklen_t size = sizeof caller;
    if (getsockopt(socket_.native_handle(), SOL_SOCKET, SO_PEERCRED, &caller, &size) != 0) return;
    uid = caller.uid;
    gid = caller.gid;
    read();
  }

  void respond(Response response) override {
    response_ = {static_cast<http::status>(response.status), 11, std::move(response.body)};
    response_.set(http::field::content_type, "application/json");
    response_.keep_alive(keep_alive_);
    response_.prepare_payload();
    write([this] {
      if (keep_alive_) read();
    });
  }

  void upgrade(std::function<void(Channel)> taker) override {
    response_ = {http::status::switching_protocols, 11};
    response_.set(http::field::connection, "upgrade");
    response_.set(http::field::upgrade, kUpgradeProtocol);
    write([this, take = std::move(taker)] { take(Channel(Fd(socket_.release()))); });
  }

  void on_hang_up(Task task) override {
    hang_up_ = std::move(task);
    if (!hang_up_) return;
    socket_.async_wait(Socket::wait_read, [self = shared_from_this()](error_code error) {
      if (error || !self->hang_up_ || self->socket_.available(error) > 0) return;
      std::exchange(self->hang_up_, nullptr)();
    });
  }

 private:
  void read() {
    auto parser = std::make_shared<http::request_parser<http::string_body>>();
    parser->body_limit(kLargestBody);
    set_deadline();
    http::async_read(socket_, buffer_, *parser,
                     [self = shared_from_this(), parser](error_code error, std::size_t /*bytes*/) {
                       self->deadline_.cancel();
                       error ? self->refuse(error) : self->dispatch(parser->release());
                     });
  }

  void dispatch(http::request<http::string_body> message) {
    constexpr std::string_view kBearer = "Bearer ";
    const std::string authorization = message[http::field::authorization];
    keep_alive_ = message.keep_alive();
    request = {.method = message.method_string(),
               .body = std::move(message.body()),
               .upgrade = message[http::field::upgrade] == kUpgradeProtocol};
    if (authorization.starts_with(kBearer)) request.bearer = authorization.substr(kBearer.size());
    if (set_target(request, message.target())) {
      handler_(shared_from_this());
    } else {
      refuse(http::error::bad_target);
    }
  }

  void refuse(error_code error) {
    const bool is_http = error.category() == make_error_code(http::error::bad_target).category();
    if (!is_http || error == http::error::end_of_stream) return;
    keep_alive_ = false;
    respond(
        refusal({.message = error == http::error::body_limit
                                ? "the request is over the limit of " + bytes_in_words(kLargestBody)
                                : "malformed HTTP request: " + error.message()}));
  }

  void write(Task then) {
    error_code ignored;
    hang_up_ = nullptr;
    std::ignore = socket_.cancel(ignored);
    set_deadline();
    http::async_write(socket_, response_,
                      [self = shared_from_this(), then = std::move(then)](error_code error,
                                                                          std::size_t /*bytes*/) {
                        self->deadline_.cancel();
                        if (!error) then();
                      });
  }

  void set_deadline() {
    deadline_.after(kPatience, [this] {
      error_code ignored;
      std::ignore = socket_.close(ignored);
    });
  }

  Socket socket_;
  Timer deadline_;
  HttpServer::Handler handler_;
  boost::beast::flat_buffer buffer_;
  http::response<http::string_body> response_;
  bool keep_alive_ = false;
  Task hang_up_;
};

}  // namespace

struct HttpServer::Listener {
  void accept() {
    acceptor.async_accept([this](error_code error, Socket socket) {
      if (error == asio::error::operation_aborted) return;
      if (error) {
        // Out of descriptors, most likely. Trying again at once would spin.
        pause.after(kAcceptPause, [this] { accept(); });
        return;
      }
      std::make_shared<Connection>(loop, std::move(socket), handler)->start();
      accept();
    });
  }

  Loop& loop;
  asio::local::stream_protocol::acceptor acceptor;
  Timer pause;
  Handler handler;
};

HttpServer::HttpServer(Loop& loop, Fd listener, Handler handler)
    : listener_(new Listener{loop,
                             {loop.context(), asio::local::stream_protocol(), listener.release()},
                             Timer(loop),
                             std::move(handler)}) {
  listener_->accept();
}

HttpServer::~HttpServer() = default;

}  // namespace sheaf::net
