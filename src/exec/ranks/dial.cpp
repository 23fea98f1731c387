#include "exec/ranks/dial.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/sha256.h"
#include "base/text.h"
#include "exec/poll.h"

namespace sheaf::keeper {
namespace {

constexpr std::size_t kLongestLine = 200;

class SocketAddress {
 public:
  SocketAddress(const std::string& address, std::uint16_t port) {
    sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    sockaddr_in four{.sin_family = AF_INET, .sin_port = htons(port)};
    if (inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) == 1) {
      std::memcpy(&storage_, &six, sizeof six);
    } else {
      inet_pton(AF_INET, address.c_str(), &four.sin_addr);
      std::memcpy(&storage_, &four, sizeof four);
    }
  }

  [[nodiscard]] Fd make_socket() const {
    return Fd(socket(storage_.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  }
  [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage_); }
  // Both families have it in the same place.
  [[nodiscard]] std::uint16_t port() {
    return ntohs(reinterpret_cast<sockaddr_in*>(get())->sin_port);
  }

  socklen_t size = sizeof(sockaddr_in6);

 private:
  sockaddr_storage storage_{};
};

// The loopback's comes last.
std::vector<std::string> own_addresses() {
  std::vector<std::string> addresses;
  ifaddrs* list = nullptr;
  getifaddrs(&list);
  for (const ifaddrs* it = list; it != nullptr; it = it->ifa_next) {
    if (it->ifa_addr == nullptr || it->ifa_addr->sa_family != AF_INET ||
        (it->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) {
      continue;
    }
    std::array<char, INET_ADDRSTRLEN> text{};
    addresses.emplace_back(inet_ntop(AF_INET,
                                     &reinterpret_cast<const sockaddr_in*>(it->ifa_addr)->sin_addr,
                                     text.data(), text.size()));
  }
  freeifaddrs(list);
  addresses.emplace_back("127.0.0.1");
  return addresses;
}

// The key is hashed in twice, so that one proof cannot be extended into another.
std::string proof(const std::string& key, std::string_view role, std::string_view nonce) {
  return sha256_hex(key + sha256(fmt::format("{} {} {}", key, role, nonce)));
}

// Byte by byte, so that nothing after it is taken.
Result<std::string> read_line(const Fd& socket, Moment deadline) {
  std::string line;
  for (char byte = 0; line.size() < kLongestLine;) {
    const ssize_t count = read(socket.get(), &byte, 1);
    if (count == 1 && byte == '\n') return line;
    if (count == 0) break;
    if (count == 1) {
      line += byte;
      continue;
    }
    if (errno != EAGAIN) return invalid(std::strerror(errno));
    if (Clock::now() >= deadline) return invalid("it does not answer");
    Poll poll;
    poll.watch(socket.get());
    poll.wake_by(deadline);
    poll.wait();
  }
  return invalid("it has refused the job's key");
}

Result<Fd> connect_and_prove(const Contact& contact, std::string_view purpose) {
  const Moment deadline = Clock::now() + kTieSilence;
  SocketAddress address(contact.addresses.front(), contact.port);
  Fd socket = address.make_socket();
  if (!socket || (connect(socket.get(), address.get(), address.size) != 0 && errno != EINPROGRESS))
    return invalid(std::strerror(errno));
  const std::string challenge = SHEAF_TRY(read_line(socket, deadline));
  expect_life_on(socket.get());
  const std::string nonce = random_token();
  const std::string line =
      fmt::format("{} {} {}\n", purpose, nonce, proof(contact.key, purpose, challenge));
  send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
  if (SHEAF_TRY(read_line(socket, deadline)) == proof(contact.key, "keeper", nonce)) return socket;
  return invalid("something else answers there");
}

void set_option(int socket, int level, int name, int value) {
  setsockopt(socket, level, name, &value, sizeof value);
}

}  // namespace

Result<Fd> dial(const Contact& contact, std::string_view purpose) {
  if (contact.addresses.empty())
    return invalid(fmt::format("the owner of node {} lets no job use the network", contact.node));
  return connect_and_prove(contact, purpose).map_error([&](const Error& error) {
    return Error{ErrorCode::unreachable,
                 fmt::format("cannot reach node {} at {}, port {}: {}", contact.node,
                             contact.addresses.front(), contact.port, error.message)};
  });
}

Result<Fd> listen_for(Contact& contact, const std::string& address) {
  SocketAddress place(address.empty() ? "0.0.0.0" : address, 0);
  Fd socket = place.make_socket();
  if (!socket || bind(socket.get(), place.get(), place.size) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0 ||
      getsockname(socket.get(), place.get(), &place.size) != 0) {
    return os_error("cannot listen for the job's other nodes" +
                    (address.empty() ? "" : " at " + address));
  }
  contact.addresses = address.empty() ? own_addresses() : std::vector{address};
  contact.port = place.port();
  return socket;
}

void expect_life_on(int socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, static_cast<int>(kTieSilence.count()) - 1);
}

void insist_on_life(int tie) {
  // It counts from the first word that goes unanswered, which a further node says within a second.
  const Duration patience = kTieSilence - Seconds{1};
  set_option(tie, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(patience.count()));
}

std::optional<Admission> admit(std::string_view line, const std::string& key,
                               const std::string& nonce) {
  const auto words = split(line, ' ');
  // Each nonce is tried once, so the time that this takes tells nothing.
  if (words.size() != 3 || (words[0] != kTie && words[0] != kCall) ||
      words[2] != proof(key, words[0], nonce))
    return std::nullopt;
  return Admission{std::string(words[0]), proof(key, "keeper", words[1])};
}

}  // namespace sheaf::keeper
