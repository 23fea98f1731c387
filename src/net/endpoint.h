// endpoint.h: how to reach a site, and what to show it. Any thread or process may dial one.
#pragma once

#include <boost/describe.hpp>
#include <string>

#include "net/channel.h"
#include "net/http.h"

namespace sheaf::net {

// It names files, which are read at each dial, so a copy stays good when credentials are renewed.
struct Endpoint {
  std::string socket;    // Of a site on this machine.
  std::string key_file;  // What makes the caller that site's own node.
};
BOOST_DESCRIBE_STRUCT(Endpoint, (), (socket, key_file))

// Sends the request, and gives the connection for a protocol in which the caller speaks first. A
// refusal comes back as the site's own error.
[[nodiscard]] Result<Channel> open_stream(const Endpoint& site, Request request, Duration patience);

}  // namespace sheaf::net
