// http_server.h: serves HTTP/1.1 on a Unix socket, and says which user is calling.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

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
  // From the kernel, so a caller cannot choose them.
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;

  // Call exactly one of these two, once.
  virtual void respond(Response response) = 0;
  virtual void upgrade(std::function<void(Channel)> take) = 0;

  // Runs if the caller hangs up before it is answered. An empty task takes the last one back.
  virtual void on_hang_up(Task task) = 0;
};

class HttpServer {
 public:
  using Handler = std::function<void(std::shared_ptr<Exchange>)>;

  HttpServer(Loop& loop, Fd listener, Handler handler);
  ~HttpServer();

 private:
  struct Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace sheaf::net
