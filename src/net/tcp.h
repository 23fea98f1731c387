// tcp.h: addresses, and sockets between machines.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/posix.h"

namespace sheaf::net {

inline constexpr std::uint16_t kUsualPort = 7400;

// "host:7400", "10.0.0.1:7400" or "[fd00::1]:7400". What parses is safe as a word of a command.
struct Address {
  std::string host;
  std::uint16_t port = 0;

  [[nodiscard]] static Result<Address> parse(std::string_view text);
  [[nodiscard]] static Result<Address> parse_or_host(std::string_view text, std::uint16_t port);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_wildcard() const { return host == "0.0.0.0" || host == "::"; }
};

// "[::]" takes IPv4 too. Port 0 lets the kernel choose, and port_of() says which.
[[nodiscard]] Result<Fd> listen_tcp(const Address& address);
[[nodiscard]] std::uint16_t port_of(const Fd& listener);

// The numeric address of a connection's own end. Empty for a loopback's, or a Unix socket.
[[nodiscard]] std::string outward_address_of(int socket);

// The other end's numeric address, or for IPv6 its /64, since one caller has all of that.
[[nodiscard]] std::string network_of_caller(int socket);

// Where others can reach a listener, likeliest first: for a wildcard, at this machine's addresses.
[[nodiscard]] std::vector<Address> ways_to(const Address& listening);

// Blocks. Every error is ErrorCode::unreachable.
[[nodiscard]] Result<Fd> connect_tcp(const Address& address, Duration patience);

// Small messages leave at once, and a silent connection stays known to NAT or is found dead.
void tune_tcp(int socket);

}  // namespace sheaf::net
