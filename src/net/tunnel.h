// tunnel.h: a connection carried by the user's own `ssh`, with their keys and settings.
#pragma once

#include <string>
#include <string_view>

#include "net/channel.h"
#include "net/tcp.h"

namespace sheaf::net {

// [USER@]HOST, or ssh://[USER@]HOST[:PORT]. Refuses what ssh or a shell might read as more.
[[nodiscard]] Result<void> check_ssh_host(std::string_view host);

// `host` dials the address. What ssh has to say goes to this process's stderr or terminal.
[[nodiscard]] Result<Channel> tunnel_through(const std::string& host, const Address& address);

}  // namespace sheaf::net
