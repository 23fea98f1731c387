// http_server.h: serves HTTP/1.1 on a Unix socket or over TLS, and says who is calling.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/ids.h"
#include "base/posix.h"
#include "net/channel.h"
#include "net/http.h"
#include "net/loop.h"

namespace sheaf::net {

// One request, until it is answered. That may be much later: the connection costs nothing
// meanwhile.
class Exchange {
 public:
  virtual ~Exchange() = default;

  Request request;
  // A caller cannot choose these. The kernel vouches for the first, on a Unix socket, and the
  // handshake for the second.
  struct Account {
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
  };
  std::optional<Account> account;
  std::optional<Credential> credential;

  // Set on the portal's listener, where only a bearer token says who is calling: the caller's
  // address, or for IPv6 its network.
  std::optional<std::string> web_caller;
  // Set for a call that this attempt's keeper has relayed.
  std::optional<AttemptId> attempt;
  Leash leash;
  // If set before an upgrade, both ends' channels get it.
  std::optional<Seconds> patience;

  // Call exactly one of these three, once.
  virtual void respond(Response response) = 0;
  virtual void upgrade(std::function<void(Channel)> take) = 0;
  // Sends the head, which must say where the body ends. The connection ends with that.
  virtual void stream(const Response& head, std::function<void(Channel)> take) = 0;

  // Runs if the caller hangs up before it is answered. An empty task takes the last one back.
  virtual void on_hang_up(Task task) = 0;
};

class HttpServer {
 public:
  using Handler = std::function<void(std::shared_ptr<Exchange>)>;

  // A caller whose credential is missing or not `known` gets one small request and little time, and
  // gives way to newer ones if there are many.
  struct Security {
    std::shared_ptr<const TlsContext> context;
    std::function<bool(const Credential&)> known;
    // For browsers, in place of `known`. Their listener needs no context on loopback.
    std::function<bool(const std::string&)> knows_bearer;
    std::string headers;  // Of every answer.
  };

  // Without `security`, the listener must be a Unix socket.
  HttpServer(Loop& loop, Fd listener, Handler handler, Security security = {});
  ~HttpServer();

 private:
  struct Listener;
  std::unique_ptr<Listener> listener_;
};

// Serves one connection, which comes from the attempt, for as long as it lasts.
void serve_attempt(Loop& loop, Channel channel, AttemptId attempt, HttpServer::Handler handler);

}  // namespace sheaf::net
