#include "net/tcp.h"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>
#include <memory>

#include "base/text.h"

namespace sheaf::net {
namespace {

constexpr std::size_t kLongestHost = 253;
constexpr std::size_t kMostWays = 6;
constexpr int kIdleSeconds = 30;
constexpr int kProbeSeconds = 10;
constexpr int kProbes = 6;

using Resolved = std::shared_ptr<addrinfo>;

Result<Resolved> resolve(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error =
      getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0) return fail(ErrorCode::unreachable, gai_strerror(error));
  return Resolved(found, freeaddrinfo);
}

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

Fd socket_for(const addrinfo& place) {
  return Fd(socket(place.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// Gives an error number.
int connect_within(const Fd& socket, const addrinfo& place, Duration patience) {
  if (connect(socket.get(), place.ai_addr, place.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  pollfd watched{.fd = socket.get(), .events = POLLOUT};
  int ready = 0;
  while ((ready = poll(&watched, 1, static_cast<int>(patience.count()))) < 0 && errno == EINTR) {
  }
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (ready > 0) getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

// Empty if it is no such address.
std::string numeric_host(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  const int error =
      getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return error == 0 ? host.data() : "";
}

// Such an address names an interface, and so means nothing on another machine.
bool is_link_local(std::string_view host) { return host.find('%') != std::string_view::npos; }

std::vector<std::string> own_hosts(int family) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  std::vector<std::string> hosts;
  for (const ifaddrs* it = first; it != nullptr; it = it->ifa_next) {
    if (it->ifa_addr == nullptr || it->ifa_addr->sa_family != family ||
        (it->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) {
      continue;
    }
    std::string host = numeric_host(it->ifa_addr, sizeof(sockaddr_in6));
    if (!host.empty() && !is_link_local(host)) hosts.push_back(std::move(host));
  }
  freeifaddrs(first);
  return hosts;
}

}  // namespace

Result<Address> Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const auto port = colon == std::string_view::npos
                        ? std::nullopt
                        : parse_integer<std::uint16_t>(text.substr(colon + 1));
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto fits = [bracketed](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || (bracketed && c == ':');
  };
  if (!port || host.empty() || host.size() > kLongestHost || host.starts_with('-') ||
      !std::ranges::all_of(host, fits)) {
    return invalid(in_quotes(text) + " is not HOST:PORT",
                   "write it like head.example.org:7400, 0.0.0.0:7400 or [::]:7400");
  }
  return Address{std::string(host), *port};
}

Result<Address> Address::parse_or_host(std::string_view text, std::uint16_t port) {
  const bool has_port = text.find(':') != std::string_view::npos && !text.ends_with(']');
  return has_port ? parse(text) : parse(fmt::format("{}:{}", text, port));
}

std::string Address::text() const {
  const bool plain = host.find(':') == std::string::npos;
  return plain ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

Result<Fd> listen_tcp(const Address& address) {
  const std::string doing = "cannot listen on " + address.text();
  const Resolved places = SHEAF_TRY(resolve(address).map_error(
      [&](const Error& error) -> Error { return {.message = doing + ": " + error.message}; }));
  int error = 0;
  for (const addrinfo* it = places.get(); it != nullptr && error != EADDRINUSE; it = it->ai_next) {
    Fd fd = socket_for(*it);
    if (fd) set_option(fd.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    if (fd && it->ai_family == AF_INET6) set_option(fd.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (fd && bind(fd.get(), it->ai_addr, it->ai_addrlen) == 0 &&
        listen(fd.get(), SOMAXCONN) == 0) {
      return fd;
    }
    error = errno;
  }
  return fail(ErrorCode::system, os_error(doing, error).value().message,
              error == EADDRNOTAVAIL ? "name an address of this machine, or 0.0.0.0 for all"
                                     : "choose another port, or 0 for any that is free");
}

std::uint16_t port_of(const Fd& listener) {
  // The port has the same place in both families' addresses.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

std::string outward_address_of(int socket) {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  auto* const address = reinterpret_cast<sockaddr*>(&own);
  if (getsockname(socket, address, &size) != 0 || own.ss_family == AF_UNIX) return "";
  const std::string host = numeric_host(address, size);
  return host.starts_with("127.") || host == "::1" || is_link_local(host) ? "" : host;
}

std::string network_of_caller(int socket) {
  constexpr std::ptrdiff_t kNetworkBytes = 8;
  sockaddr_in6 six{};
  socklen_t size = sizeof six;
  getpeername(socket, reinterpret_cast<sockaddr*>(&six), &size);
  if (six.sin6_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&six.sin6_addr))
    std::fill_n(&six.sin6_addr.s6_addr[kNetworkBytes], kNetworkBytes, 0);
  return numeric_host(reinterpret_cast<sockaddr*>(&six), size);
}

std::vector<Address> ways_to(const Address& listening) {
  if (!listening.is_wildcard()) return {listening};
  std::vector<std::string> hosts = own_hosts(AF_INET);
  if (listening.host == "::") std::ranges::move(own_hosts(AF_INET6), std::back_inserter(hosts));
  if (hosts.empty()) return {{"127.0.0.1", listening.port}};
  hosts.resize(std::min(hosts.size(), kMostWays));
  // The name outlasts a change of address. It is last because looking it up may be slow.
  std::array<char, kLongestHost + 1> name{};
  if (gethostname(name.data(), kLongestHost) == 0) hosts.emplace_back(name.data());

  std::vector<Address> ways;
  for (std::string& host : hosts) {
    Address way{std::move(host), listening.port};
    if (Address::parse(way.text())) ways.push_back(std::move(way));
  }
  return ways;
}

Result<Fd> connect_tcp(const Address& address, Duration patience) {
  const Resolved places = SHEAF_TRY(resolve(address));
  int error = 0;
  for (const addrinfo* it = places.get(); it != nullptr; it = it->ai_next) {
    Fd fd = socket_for(*it);
    error = fd ? connect_within(fd, *it, patience) : errno;
    if (error != 0) continue;
    tune_tcp(fd.get());
    return fd;
  }
  return fail(ErrorCode::unreachable, std::strerror(error));
}

void tune_tcp(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, kIdleSeconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, kProbeSeconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kProbes);
}

}  // namespace sheaf::net
