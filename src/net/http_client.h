// http_client.h: one blocking HTTP request on a connected socket.
#pragma once

#include <optional>

#include "base/posix.h"
#include "net/http.h"

namespace sheaf::net {

// Gives up when the server has been silent for `patience`. Every error is ErrorCode::unreachable.
[[nodiscard]] Result<Response> round_trip(const Fd& socket, const Request& request,
                                          std::optional<Duration> patience);

}  // namespace sheaf::net
