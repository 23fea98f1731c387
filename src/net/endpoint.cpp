#include "net/endpoint.h"

#include "net/http_client.h"

namespace sheaf::net {

Result<Channel> open_stream(const Endpoint& site, Request request, Duration patience) {
  if (!site.key_file.empty()) request.bearer = SHEAF_TRY(read_file(site.key_file));
  request.upgrade = true;
  auto socket = connect_unix(site.socket);
  if (!socket) return fail(ErrorCode::unreachable, socket.error().message);
  Channel channel(*std::move(socket));
  channel.patience = patience;
  const Response response = SHEAF_TRY(round_trip(channel, request));
  if (response.status != kSwitchingProtocols) return fail(error_in(response));
  return channel;
}

}  // namespace sheaf::net
