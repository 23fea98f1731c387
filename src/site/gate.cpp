#include "site/gate.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/enum.h"
#include "base/log.h"
#include "site/invitations.h"

namespace sheaf::site {
namespace {

constexpr const char* kJoinAgain = "ask the site's administrator for a new token, and join again";
constexpr std::size_t kFewConnections = 16;

Caller as_user(Actor actor, std::uint32_t member = 0) {
  const Warrant warrant{actor.user.uid, actor.user.gid, member};
  const Role role = actor.admin ? Role::administrator : Role::user;
  return {.role = role, .actor = std::move(actor), .warrant = warrant};
}

}  // namespace

Gate::Gate(store::Registry registry, const SiteSettings& settings, std::string site_id,
           std::string agent_key)
    : registry_(std::move(registry)),
      settings_(settings),
      site_id_(std::move(site_id)),
      agent_key_(std::move(agent_key)),
      owner_(geteuid()) {}

Result<Caller> Gate::identify(const net::Exchange& exchange) {
  if (exchange.attempt) {
    Caller caller = SHEAF_TRY(job_behind(*exchange.attempt));
    SHEAF_TRY(check_enabled(caller.actor.user.uid));
    return caller;
  }
  if (exchange.request.bearer.starts_with(kTesTokenStart)) {
    Result<Caller> caller = holder_of_tes_token(exchange.request.bearer);
    if (!caller) caller.error().field = net::kSessionField;
    return caller;
  }
  if (exchange.account) {
    Caller caller = SHEAF_TRY(identify_local(*exchange.account, exchange.request.bearer));
    if (exchange.account->uid != owner_) watch(exchange, caller, 0);
    return caller;
  }
  if (exchange.web_caller) return admit(exchange, sessions.find(exchange.request.bearer));
  if (!exchange.credential) {
    const auto pilot =
        exchange.request.bearer.empty() ? std::nullopt : pilot_behind(exchange.request.bearer);
    if (pilot) return Caller{.role = Role::node, .node = pilot};
    return fail(ErrorCode::forbidden, "you have not joined this site",
                "ask its administrator for a token");
  }
  const store::MemberRecord member = SHEAF_TRY(member_behind(*exchange.credential));
  if (exchange.credential->expiry < wall_clock()) {
    return fail({.code = ErrorCode::forbidden,
                 .message = "this certificate has expired",
                 .field = std::string(kExpiredField)});
  }
  Caller caller = SHEAF_TRY(caller_for(member));
  watch(exchange, caller, member.id);
  return caller;
}

Result<Caller> Gate::admit(const net::Exchange& exchange, const std::optional<Warrant>& warrant) {
  Result<Caller> caller = warrant ? caller_with(*warrant)
                                  : fail(ErrorCode::forbidden, "you are not signed in",
                                         "`sheaf portal` prints a link that signs you in");
  if (!caller) caller.error().field = net::kSessionField;
  if (caller) watch(exchange, *caller, caller->warrant.member);
  return caller;
}

Result<Caller> Gate::identify_local(const net::Exchange::Account& local,
                                    const std::string& bearer) {
  if (!serves_everybody() && local.uid != owner_) {
    return fail(ErrorCode::forbidden, "this site serves only " + owner().name,
                "start your own with `sheaf up`, or have root start one for everybody");
  }
  // No uid is enough to be a node, because a node is told every user's environment.
  if (!bearer.empty() && same_secret(bearer, agent_key_)) {
    return Caller{.role = Role::node, .node = kLocalNode};
  }
  if (local.uid >= User::kFirstGuest) {
    return fail(ErrorCode::forbidden,
                fmt::format("uid {} is among the guests' numbers", local.uid));
  }
  SHEAF_TRY(check_enabled(local.uid));
  const Account& account = directory_.account(local.uid);
  if (local.uid != owner_ && registry_.user(local.uid) == nullptr) {
    // Only so that `sheaf users` lists them. A full disk must not keep them out.
    std::ignore = registry_.save({.users = {{local.uid, account.name}}});
  }
  return as_user(
      {{site_id_, account.name, local.uid, local.gid}, is_admin(account), account.groups});
}

Result<store::MemberRecord> Gate::member_behind(const net::Credential& credential) const {
  const store::MemberRecord* member = registry_.holder_of(credential.key);
  if (member == nullptr) {
    return fail(ErrorCode::forbidden,
                "the site no longer knows this certificate, perhaps because a copy was renewed",
                kJoinAgain);
  }
  if (!member->revoked) return *member;
  return fail({ErrorCode::forbidden,
               member->kind == MemberKind::user
                   ? "this login has been revoked"
                   : fmt::format("{} {} has been removed from the site", name_of(member->kind),
                                 member->enrolment.name),
               kJoinAgain, std::string(kRevokedField)});
}

Result<Caller> Gate::caller_for(const store::MemberRecord& member) {
  if (member.kind == MemberKind::node) return Caller{.role = Role::node, .node = NodeId{member.id}};
  if (member.kind == MemberKind::peer) return Caller{.role = Role::peer, .node = NodeId{member.id}};

  const store::UserRecord* known = registry_.user(member.uid);
  if (known == nullptr) return fail(ErrorCode::forbidden, "this login has no user", kJoinAgain);
  SHEAF_TRY(check_enabled(member.uid));
  User user{site_id_, known->name, member.uid, member.uid};
  if (user.is_guest()) return as_user({std::move(user), member.admin}, member.id);

  const Account& account = directory_.account(member.uid);
  // The name too, because a deleted account's uid may be given to somebody else.
  if (!account.open || account.name != member.enrolment.name) {
    return fail(ErrorCode::forbidden,
                fmt::format("the account {} has expired or is gone", member.enrolment.name),
                "ask the site's administrator");
  }
  user.gid = account.gid;
  return as_user({std::move(user), member.admin || is_admin(account), account.groups}, member.id);
}

Result<Caller> Gate::caller_with(const Warrant& warrant) {
  if (warrant.member != 0) {
    const store::MemberRecord& member = registry_.members().at(warrant.member);
    return member.revoked ? fail(ErrorCode::forbidden, "this login has been revoked", kJoinAgain)
                          : caller_for(member);
  }
  const Account& account = directory_.account(warrant.uid);
  if (!account.open && warrant.uid != owner_)
    return fail(ErrorCode::forbidden,
                fmt::format("the account {} has expired or is gone", account.name));
  return identify_local({warrant.uid, warrant.gid}, "");
}

Result<Caller> Gate::holder_of_tes_token(const std::string& token) {
  const store::InvitationRecord record = SHEAF_TRY(find_invitation(registry_, token));
  SHEAF_TRY(check_usable(record));
  if (record.member != 0) SHEAF_TRY(caller_with({.member = record.member}));
  SHEAF_TRY(check_enabled(record.uid));
  Actor actor{{site_id_, record.name, record.uid, record.uid}};
  if (!actor.user.is_guest()) {
    const Account& account = directory_.account(record.uid);
    if (account.name != record.name)
      return fail(ErrorCode::forbidden, fmt::format("the account {} is gone", record.name));
    actor = SHEAF_TRY(caller_with({record.uid, account.gid})).actor;
    actor.admin = false;
  }
  return Caller{.role = Role::tes, .actor = std::move(actor)};
}

Result<Actor> Gate::actor_with_account(const std::string& name) {
  const auto uid = Directory::uid_of(name);
  if (!uid || *uid >= User::kFirstGuest || !directory_.account(*uid).open ||
      (!serves_everybody() && *uid != owner_)) {
    return fail(ErrorCode::forbidden,
                fmt::format("it cannot use the account {}, which its policy gives the user", name));
  }
  SHEAF_TRY(check_enabled(*uid));
  const Account& account = directory_.account(*uid);
  return Actor{{site_id_, account.name, *uid, account.gid}, false, account.groups};
}

Result<void> Gate::check_enabled(std::uint32_t uid) const {
  const store::UserRecord* user = registry_.user(uid);
  if (user == nullptr || !user->disabled) return {};
  return fail(ErrorCode::forbidden, fmt::format("user {} is disabled at this site", user->name),
              "ask its administrator");
}

bool Gate::is_admin(const Account& account) const {
  return account.uid == owner_ || std::ranges::any_of(settings_.admins, [&](const std::string& it) {
           return it.starts_with('@') ? std::ranges::count(account.groups, it.substr(1)) > 0
                                      : it == account.name;
         });
}

Identity Gate::identity_of(const Caller& caller) {
  if (caller.node) {
    return {.kind = caller.role == Role::peer ? MemberKind::peer : MemberKind::node,
            .name = enrolment_of(*caller.node).name,
            .site = settings_.name};
  }
  const Actor& actor = caller.actor;
  Identity identity{.name = actor.user.name,
                    .site = settings_.name,
                    .guest = actor.user.is_guest(),
                    .admin = actor.admin,
                    .groups = actor.groups};
  if (identity.guest) return identity;
  const Account& account = directory_.account(actor.user.uid);
  identity.home = account.home;
  identity.shell = account.shell;
  return identity;
}

Enrolment Gate::enrolment_of(NodeId node) {
  if (const auto member = registry_.members().find(raw(node));
      member != registry_.members().end()) {
    return member->second.enrolment;
  }
  return {
      .pool = std::string(kDefaultPool), .domain = std::string(kSiteDomain), .owner = owner().name};
}

std::optional<NodeId> Gate::node_named(std::string_view name) const {
  for (const auto& [id, member] : registry_.members()) {
    const bool is_node = member.kind == MemberKind::node && !member.revoked;
    if (is_node && same_name(member.enrolment.name, name)) return NodeId{id};
  }
  return std::nullopt;
}

void Gate::watch(const net::Exchange& exchange, const Caller& caller, std::uint32_t member) {
  const auto [first, last] = connections_.equal_range(&exchange);
  const auto is_this = [&](const auto& entry) { return entry.second.leash == exchange.leash; };
  if (std::any_of(first, last, is_this)) return;
  if (connections_.size() >= prune_at_) {
    std::erase_if(connections_, [](const auto& entry) { return entry.second.leash.is_closed(); });
    prune_at_ = 2 * connections_.size() + kFewConnections;
  }
  const auto uid = caller.node ? std::nullopt : std::optional(caller.actor.user.uid);
  connections_.emplace(&exchange, Connection{exchange.leash, member, uid});
}

Result<void> Gate::shut_out(const store::Registry::Changes& changes, const net::Exchange* asker) {
  SHEAF_TRY(registry_.save(changes));
  for (const auto& [exchange, connection] : connections_) {
    if (asker != nullptr && connection.leash == asker->leash) continue;
    const bool revoked =
        connection.member != 0 && registry_.members().at(connection.member).revoked;
    if (revoked || (connection.uid && !check_enabled(*connection.uid))) connection.leash.cut();
  }
  return {};
}

Result<void> Gate::revoke(NodeId node, const net::Exchange* asker) {
  const auto found = registry_.members().find(raw(node));
  if (found == registry_.members().end() || found->second.revoked) return {};
  store::MemberRecord member = found->second;
  member.revoked = true;
  SHEAF_TRY(shut_out({.members = {member}}, asker));
  log::info("revoked the certificate of {} {}", name_of(member.kind), member.enrolment.name);
  return {};
}

}  // namespace sheaf::site
