// Real TLS over real sockets: channels, leashes and links.

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <filesystem>
#include <future>
#include <random>

#include "base/size.h"
#include "net/authority.h"
#include "net/link.h"
#include "net/tcp.h"
#include "net/tls.h"

namespace sheaf::net {
namespace {

using namespace std::chrono_literals;

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return *std::move(result);
}

Authority new_authority() {
  const std::string path = testing::TempDir() + "sheaf-" + random_token();
  Authority authority = must(Authority::open(path, "lab", wall_clock()));
  std::filesystem::remove(path);
  return authority;
}

struct Ends {
  Channel site;
  Channel caller;
  Result<void> site_shook;
  Result<void> caller_shook;
};

class Tls : public testing::Test {
 protected:
  std::string credentials_from(const Authority& issuer) const {
    return key + must(issuer.certify(must(public_part(key)), "node", expiry - 1h, expiry));
  }

  Ends connect(const std::string& credentials, const std::string& fingerprint) const {
    const Fd listener = must(listen_tcp({"127.0.0.1", 0}));
    Channel caller(must(connect_tcp({"127.0.0.1", port_of(listener)}, 10s)));
    Ends ends{Channel(Fd(accept(listener.get(), nullptr, nullptr))), std::move(caller)};
    EXPECT_TRUE(ends.site.secure(must(TlsContext::for_site(authority.pem()))));
    EXPECT_TRUE(ends.caller.secure(must(TlsContext::for_caller(credentials, fingerprint))));
    auto shaking = std::async(std::launch::async, [&] { return ends.site.handshake(); });
    ends.caller_shook = ends.caller.handshake();
    ends.site_shook = shaking.get();
    return ends;
  }

  Ends connect() const { return connect(credentials_from(authority), authority.fingerprint()); }

  Authority authority = new_authority();
  std::string key = must(make_key());
  Instant expiry{Seconds{1'000'000'000}};
};

TEST_F(Tls, TheSiteLearnsTheCallersKeyAndExpiryEvenIfThatHasPassed) {
  const Credential shown = connect().site.credential().value_or(Credential());
  EXPECT_EQ(shown.key, must(fingerprint_of_key(must(public_part(key)))));
  EXPECT_EQ(shown.expiry, expiry);
  EXPECT_FALSE(connect("", authority.fingerprint()).site.credential());
}

TEST_F(Tls, EachEndRefusesAnotherAuthority) {
  const Authority other = new_authority();
  EXPECT_FALSE(connect(credentials_from(other), authority.fingerprint()).site_shook);
  const Ends misled = connect("", other.fingerprint());
  ASSERT_FALSE(misled.caller_shook);
  EXPECT_EQ(misled.caller_shook.error().code, ErrorCode::conflict);
}

TEST_F(Tls, BulkDataArrivesWholeWhateverTheSizeOfTheReads) {
  Ends ends = connect();
  std::minstd_rand random(1);
  std::string sent(16 * kMiB + 3, '\0');
  for (std::size_t at = 0; at < sent.size(); at += 61) sent[at] = static_cast<char>(random());
  auto writing = std::async(std::launch::async, [&] { return ends.caller.write_all(sent); });
  std::string received(sent.size(), '\0');
  for (std::size_t at = 0; at < received.size();) {
    const std::size_t room = std::min<std::size_t>(1 + random() % 100'000, received.size() - at);
    at += must(ends.site.read_some({&received[at], room}));
  }
  EXPECT_TRUE(writing.get());
  EXPECT_TRUE(received == sent);
}

TEST_F(Tls, ALeashEndsBothEndsEvenWithDataOnItsWay) {
  Ends ends = connect();
  const Leash leash = ends.site.leash();
  std::array<char, 8> room{};
  {
    Channel moved = std::move(ends.site);
    ASSERT_TRUE(ends.caller.write_all("late"));
    leash.cut();
    EXPECT_FALSE(moved.read_some(room));
    EXPECT_FALSE(ends.caller.read_some(room));
  }
  EXPECT_TRUE(leash.is_closed());
  // A write to an end that has gone is an error, and no SIGPIPE.
  while (ends.caller.write_all("more")) continue;
}

TEST_F(Tls, ALinkCarriesLongMessagesAndHidesItsHeartbeats) {
  Ends ends = connect();
  ends.caller.patience = 40ms;
  Loop loop;
  const std::string long_one(3 * kMiB, 'x');
  std::vector<std::string> heard;
  bool fell_silent = false;
  // The site is far more patient, so the caller hears no heartbeat and gives up first.
  Link site(loop, std::move(ends.site),
            {[&](std::string_view line) { heard.emplace_back(line); }, [&] { loop.stop(); }});
  std::unique_ptr<Link> caller;
  const auto on_close = [&] {
    fell_silent = true;
    caller.reset();
  };
  caller = std::make_unique<Link>(loop, std::move(ends.caller),
                                  Link::Handlers{[](std::string_view /*line*/) {}, on_close});
  caller->send(long_one);
  caller->send("short");
  loop.run();
  EXPECT_TRUE(fell_silent);
  EXPECT_TRUE(heard == (std::vector<std::string>{long_one, "short"}));
}

TEST(Address, ReadsHostsAndPorts) {
  for (const char* good : {"head.example.org:7400", "0.0.0.0:0", "[::]:65535", "[fd00::1]:1"}) {
    EXPECT_EQ(must(Address::parse(good)).text(), good);
  }
  for (const char* bad : {"", "7400", ":1", "a:", "a:65536", "a:-1", "::1:80", "-o:1", "a b:1"}) {
    EXPECT_FALSE(Address::parse(bad)) << bad;
  }
  EXPECT_EQ(must(Address::parse_or_host("[::1]", 9)).text(), "[::1]:9");
}

}  // namespace
}  // namespace sheaf::net
