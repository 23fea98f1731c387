// http_client.h: one blocking HTTP request on a connected socket.
#pragma once

#include "net/channel.h"
#include "net/http.h"

namespace sheaf::net {

// Every error is ErrorCode::unreachable, except that an answer over the limit is `invalid`.
[[nodiscard]] Result<Response> round_trip(Channel& channel, const Request& request);

}  // namespace sheaf::net
