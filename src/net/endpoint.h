// endpoint.h: how to reach a site, and what to show it. Any thread or process may dial one.
#pragma once

#include <boost/describe.hpp>
#include <string>
#include <vector>

#include "net/channel.h"
#include "net/http.h"

namespace sheaf::net {

// It names files, which are read at each dial, so a copy stays good when credentials are renewed.
struct Endpoint {
  std::string socket;    // Of a site on this machine.
  std::string key_file;  // What makes the caller that site's own node, or a pilot.

  std::vector<std::string> addresses;  // Of a site elsewhere, tried in turn.
  std::string ssh;                     // The host that dials them for us, if any.
  std::string authority;               // The site's fingerprint.
  std::string credentials_file;        // The caller's key and certificate, once it has joined.

  [[nodiscard]] bool is_remote() const { return socket.empty(); }
};
BOOST_DESCRIBE_STRUCT(Endpoint, (), (socket, key_file, addresses, ssh, authority, credentials_file))

// The field of an error that says that some other site has answered.
inline constexpr std::string_view kAuthorityField = "authority";

// All of these block.

// `answered` gets the place of the address that did.
[[nodiscard]] Result<Channel> dial(const Endpoint& site, Duration patience,
                                   std::size_t* answered = nullptr);

// Gives the body of a successful answer. A refusal comes back as the site's own error.
[[nodiscard]] Result<std::string> ask(const Endpoint& site, Request request, Duration patience);

// The same, but gives the connection for a protocol in which the caller speaks first.
[[nodiscard]] Result<Channel> open_stream(const Endpoint& site, Request request, Duration patience);

}  // namespace sheaf::net
