// trust.h: the part of the API by which nodes and users are invited, join and stay known.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/time.h"

namespace sheaf {

// A member is whoever holds one of the site's certificates. A token for `tes` makes none: it is
// itself what a TES client shows.
enum class MemberKind : std::uint8_t { node, user, peer, tes };
BOOST_DESCRIBE_ENUM(MemberKind, node, user, peer, tes)

inline constexpr std::string_view kTesTokenStart = "sheaf-tes-";

inline constexpr int kMostUses = 100'000;
inline constexpr Seconds kLongestInvitation = std::chrono::days{366};
// Error::field of the refusal that a renewal mends.
inline constexpr std::string_view kExpiredField = "certificate";
// And of one that says that a node or a login is shut out for good.
inline constexpr std::string_view kRevokedField = "member";

// What a token makes of its holder.
struct Invitation {
  MemberKind kind = MemberKind::node;
  std::string name;
  Seconds life = std::chrono::days{1};
  int uses = 1;
  std::string pool;  // These three are a node's Enrolment.
  std::string domain;
  std::string owner;
  std::string account;  // Empty for a guest.
  bool admin = false;
  bool diskless = false;  // A machine that uses it again is the same node again.
};
BOOST_DESCRIBE_STRUCT(Invitation, (),
                      (kind, name, life, uses, pool, domain, owner, account, admin, diskless))

struct InvitationView : Invitation {
  std::uint32_t id = 0;
  std::string invited_by;
  Instant expiry_time{};
  int used = 0;
  std::optional<std::string> token;  // Given once. The site keeps only a hash.
};
BOOST_DESCRIBE_STRUCT(InvitationView, (Invitation), (id, invited_by, expiry_time, used, token))

// To join, or with the key alone to renew. Sending the same again gives the same member.
struct Application {
  std::string public_key;  // PEM.
  std::string secret;
  std::string name;        // This or a refusal.
  std::string usual_name;  // Of the host or the user. It gets a number if it is taken.
  std::string machine;     // Tells a node that has no disk from the others.
};
BOOST_DESCRIBE_STRUCT(Application, (), (public_key, secret, name, usual_name, machine))

// A caller, as the site sees it.
struct Identity {
  MemberKind kind = MemberKind::user;
  std::string name;
  std::string site;
  bool guest = false;
  bool admin = false;
  std::vector<std::string> groups;
  std::string home;  // Of the account at the site.
  std::string shell;
  bool linked = false;  // A node's agent is with the site now.
};
BOOST_DESCRIBE_STRUCT(Identity, (), (kind, name, site, guest, admin, groups, home, shell, linked))

struct Grant {
  std::string certificate;  // PEM.
  Seconds life{};
  Identity identity;
};
BOOST_DESCRIBE_STRUCT(Grant, (), (certificate, life, identity))

struct UserView {
  std::string name;
  bool guest = false;
  bool admin = false;
  bool disabled = false;
  std::vector<std::string> groups;
  std::int64_t logins = 0;  // On other machines, and not revoked.
};
BOOST_DESCRIBE_STRUCT(UserView, (), (name, guest, admin, disabled, groups, logins))

struct RouteView {
  std::string method;
  std::string path;
  std::vector<std::string> roles;
};
BOOST_DESCRIBE_STRUCT(RouteView, (), (method, path, roles))

// Refuses a name that would need quoting in a list, a shell or a path. `what` is "a node's name".
[[nodiscard]] Result<void> check_plain_name(std::string_view name, std::string_view what);
// The nearest thing to the text that passes.
[[nodiscard]] std::string as_plain_name(std::string_view text);

}  // namespace sheaf
