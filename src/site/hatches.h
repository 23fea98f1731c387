// hatches.h: the home site's end of the calls that jobs make. See model/frame.h.
//
// Each becomes a connection to the API like any other, with its attempt for a credential.
#pragma once

#include <map>
#include <memory>

#include "model/link.h"
#include "net/http_server.h"
#include "net/splice.h"

namespace sheaf::site {

class Hatches {
 public:
  using Send = std::function<void(AttemptId, Frame)>;
  Hatches(net::Loop& loop, Send send, net::HttpServer::Handler api)
      : loop_(loop), send_(std::move(send)), api_(std::move(api)) {}

  // The frame must have come from the attempt's own node or peer.
  void hear(AttemptId attempt, const Frame& frame);

 private:
  using Key = std::pair<AttemptId, std::string>;
  struct Line {
    explicit Line(net::Loop& loop) : silence(loop) {}
    std::unique_ptr<net::Splice> splice;
    std::uint64_t sent = 0;
    std::uint64_t heard = 0;
    net::Timer silence;
  };

  void open(const Key& key);
  void say(const Key& key, Frame frame);

  net::Loop& loop_;
  Send send_;
  net::HttpServer::Handler api_;
  std::map<Key, Line> lines_;
};

}  // namespace sheaf::site
