#include "net/endpoint.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "net/http_client.h"
#include "net/tls.h"
#include "net/tunnel.h"

namespace sheaf::net {
namespace {

using namespace std::chrono_literals;

constexpr Duration kConnectPatience = 10s;
constexpr Duration kConnectPatienceWithChoice = 4s;
constexpr Duration kSshPatience = 120s;  // Somebody may be typing a password.

Result<TlsContext> context_for(const Endpoint& site) {
  if (site.credentials_file.empty()) return TlsContext::for_caller("", site.authority);
  const std::string pem = SHEAF_TRY(read_file(site.credentials_file));
  return (pem.empty() ? invalid("it is empty") : TlsContext::for_caller(pem, site.authority))
      .map_error([&](Error error) {
        error.hint = "join again with a new token";
        return located(site.credentials_file, std::move(error));
      });
}

Result<Channel> dial_one(const Endpoint& site, std::string_view where, const TlsContext& context,
                         Duration patience) {
  const Address address = SHEAF_TRY(Address::parse(where));
  const Duration to_connect =
      std::min(patience, site.addresses.size() > 1 ? kConnectPatienceWithChoice : kConnectPatience);
  Channel channel =
      SHEAF_TRY(site.ssh.empty() ? connect_tcp(address, to_connect).map([](Fd socket) {
        return Channel(std::move(socket));
      })
                                 : tunnel_through(site.ssh, address));
  channel.patience = site.ssh.empty() ? patience : kSshPatience;
  SHEAF_TRY(channel.secure(context));
  SHEAF_TRY(channel.handshake());
  channel.patience = patience;
  return channel;
}

Result<Channel> dial_remote(const Endpoint& site, Duration patience, std::size_t* answered) {
  const TlsContext context = SHEAF_TRY(context_for(site));
  std::vector<std::string> troubles;
  bool wrong_site = false;
  for (const std::string& address : site.addresses) {
    auto channel = dial_one(site, address, context, patience);
    if (channel && answered != nullptr) *answered = troubles.size();
    if (channel) return channel;
    wrong_site = wrong_site || channel.error().code == ErrorCode::conflict;
    troubles.push_back(fmt::format("{} ({})", address, channel.error().message));
  }
  return fail({.code = wrong_site ? ErrorCode::conflict : ErrorCode::unreachable,
               .message = fmt::format("cannot reach the site at {}{}", join(troubles, " or "),
                                      site.ssh.empty() ? "" : " through " + site.ssh),
               .field = std::string(wrong_site ? kAuthorityField : "")});
}

Result<std::pair<Channel, Response>> dial_and_send(const Endpoint& site, Request request,
                                                   Duration patience) {
  if (!site.key_file.empty()) request.bearer = SHEAF_TRY(read_file(site.key_file));
  Channel channel = SHEAF_TRY(dial(site, patience));
  Response response = SHEAF_TRY(round_trip(channel, request));
  if (response.status != (request.upgrade ? kSwitchingProtocols : 200)) {
    return fail(error_in(response));
  }
  return std::pair(std::move(channel), std::move(response));
}

}  // namespace

Result<Channel> dial(const Endpoint& site, Duration patience, std::size_t* answered) {
  if (site.is_remote()) return dial_remote(site, patience, answered);
  auto socket = connect_unix(site.socket);
  if (!socket) return fail(ErrorCode::unreachable, socket.error().message);
  Channel channel(*std::move(socket));
  channel.patience = patience;
  return channel;
}

Result<std::string> ask(const Endpoint& site, Request request, Duration patience) {
  return SHEAF_TRY(dial_and_send(site, std::move(request), patience)).second.body;
}

Result<Channel> open_stream(const Endpoint& site, Request request, Duration patience) {
  request.upgrade = true;
  auto opened = SHEAF_TRY(dial_and_send(site, std::move(request), patience));
  if (opened.second.patience) opened.first.patience = opened.second.patience;
  return std::move(opened.first);
}

}  // namespace sheaf::net
