#include "site/enroller.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/enum.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "site/naming.h"

namespace sheaf::site {
namespace {

using store::MemberRecord;
using store::UserRecord;

// How long after its expiry a certificate can still be renewed, for a machine that was off.
constexpr std::chrono::days kLongestAbsence{366};

// It may have joined with an earlier token of the lab's, since tokens expire.
const MemberRecord* former_self(const store::Registry& registry, const Invitation& invitation,
                                const Application& application) {
  const std::string pool = invitation.pool.empty() ? std::string(kDefaultPool) : invitation.pool;
  for (const auto& [id, member] : registry.members()) {
    const Enrolment& was = member.enrolment;
    if (!member.revoked && !member.machine.empty() && member.machine == application.machine &&
        was.pool == pool && was.domain == invitation.domain && was.owner == invitation.owner) {
      return &member;
    }
  }
  return nullptr;
}

auto key_in_use() { return fail(ErrorCode::conflict, "that key is already in use"); }

}  // namespace

std::vector<Route> Enroller::routes() {
  return {{"POST", "/v1/join", {Role::stranger}, std::bind_front(&Enroller::join, this)},
          {"POST", "/v1/renew", {Role::stranger}, std::bind_front(&Enroller::renew, this)},
          {"GET", "/v1/me", {Role::user, Role::node}, std::bind_front(&Enroller::describe, this)}};
}

Result<void> Enroller::join(const Call& call) {
  const auto application = SHEAF_TRY(call.body<Application>());
  auto invitation = SHEAF_TRY(find_invitation(gate_.registry(), application.secret));
  if (invitation.kind == MemberKind::tes)
    return fail(ErrorCode::forbidden, "a TES token lets nobody join",
                "ask the site's administrator for a token from `sheaf invite`");
  std::string key = SHEAF_TRY(net::fingerprint_of_key(application.public_key));
  const MemberRecord* earlier = gate_.registry().holder_of(key);
  if (earlier != nullptr && earlier->invitation != invitation.id) return key_in_use();
  const MemberRecord member =
      SHEAF_TRY(earlier != nullptr ? gate_.member_behind({key})
                                   : enrol(std::move(invitation), application, std::move(key)));
  if (earlier == nullptr) {
    driver_.record(AuditEntry{0, wall_clock(), member.enrolment.name,
                              fmt::format("{}.join", name_of(member.kind)), member.enrolment.name,
                              fmt::format("with token {}", member.invitation)});
  }
  call.answer(grant(member, application));
  return {};
}

Result<MemberRecord> Enroller::enrol(store::InvitationRecord invitation,
                                     const Application& application, std::string key) {
  if (invitation.diskless) {
    if (const MemberRecord* before = former_self(gate_.registry(), invitation, application))
      return return_of(*before, std::move(invitation), std::move(key));
  }
  SHEAF_TRY(check_usable(invitation));
  store::Registry::Changes changes;
  MemberRecord member{.id = next_member_id(gate_.registry(), state_),
                      .kind = invitation.kind,
                      .invitation = invitation.id,
                      .key = std::move(key),
                      .admin = invitation.admin};
  if (member.kind == MemberKind::node) {
    member.enrolment.name = SHEAF_TRY(node_name(invitation, application));
    member.enrolment.pool = invitation.pool.empty() ? kDefaultPool : invitation.pool;
    member.enrolment.domain = invitation.domain;
    member.enrolment.owner = invitation.owner;
    if (invitation.diskless) member.machine = application.machine;
  } else if (member.kind == MemberKind::peer) {
    member.enrolment.name = SHEAF_TRY(peer_name(
        gate_.registry(), state_, {invitation.name, application.name, application.usual_name}));
  } else {
    UserRecord user = SHEAF_TRY(user_for(invitation, application));
    SHEAF_TRY(gate_.check_enabled(user.id));
    member.uid = user.id;
    member.enrolment.name = user.name;
    changes.users.push_back(std::move(user));
  }
  ++invitation.used;
  changes.invitations.push_back(std::move(invitation));
  changes.members.push_back(member);
  SHEAF_TRY(gate_.registry().save(changes));
  log::info("{} {} has used token {}", name_of(member.kind), member.enrolment.name,
            member.invitation);
  return member;
}

// It uses nothing of the token.
Result<MemberRecord> Enroller::return_of(MemberRecord member, store::InvitationRecord invitation,
                                         std::string key) {
  invitation.used = 0;
  SHEAF_TRY(check_usable(invitation));
  member.invitation = invitation.id;
  member.key = std::move(key);
  member.earlier_key.clear();
  SHEAF_TRY(gate_.registry().save({.members = {member}}));
  log::info("node {} is back, with token {}", member.enrolment.name, member.invitation);
  return member;
}

Result<std::string> Enroller::node_name(const Invitation& invitation,
                                        const Application& application) const {
  std::set<std::string> taken;
  for (const auto& [id, member] : gate_.registry().members()) {
    if (member.kind == MemberKind::node && !member.revoked)
      taken.insert(lower(member.enrolment.name));
  }
  const auto own = state_.hosts.find(kLocalNode);
  if (own != state_.hosts.end()) taken.insert(lower(own->second.spec.name));
  const auto is_free = [&](const std::string& name) { return !taken.contains(lower(name)); };

  if (application.name.empty()) {
    // The site's own node may be started later.
    if (own == state_.hosts.end()) taken.insert(lower(host_name()));
    return first_free(
        invitation.name.empty() ? as_plain_name(application.usual_name) : invitation.name, is_free);
  }
  SHEAF_TRY(check_plain_name(application.name, "a node's name"));
  if (is_free(application.name)) return application.name;
  return fail(ErrorCode::conflict, "the site already has a node called " + application.name,
              "the token is still good: choose another --name, or have that node removed");
}

Result<UserRecord> Enroller::user_for(const Invitation& invitation,
                                      const Application& application) const {
  const store::Registry& registry = gate_.registry();
  if (!invitation.account.empty()) {
    const auto uid = Directory::uid_of(invitation.account);
    if (!uid)
      return fail(ErrorCode::forbidden, "the site has no account " + invitation.account,
                  "ask its administrator for a new token");
    const UserRecord* known = registry.user(*uid);
    return UserRecord{*uid, gate_.directory().account(*uid).name,
                      known != nullptr && known->disabled};
  }
  // Only the token can say that this is a guest whom the site knows, on another machine.
  const UserRecord* known = registry.user_named(invitation.name);
  if (known != nullptr && known->id >= User::kFirstGuest) return *known;

  // A node trusts its owner by name, so only a token can give that name out.
  const auto owns_node = [&](const std::string& name) {
    return std::ranges::any_of(registry.invitations(),
                               [&](const auto& token) { return token.second.owner == name; });
  };
  const auto is_free = [&](const std::string& name) {
    return registry.user_named(name) == nullptr && check_guest_name(name) &&
           (name == invitation.name || !owns_node(name));
  };
  std::string name = invitation.name.empty() ? application.name : invitation.name;
  if (name.empty()) name = first_free(as_plain_name(application.usual_name), is_free);
  SHEAF_TRY(check_guest_name(name));
  if (!is_free(name)) {
    return fail(ErrorCode::conflict, "the site already has a user called " + name,
                "the token is still good: choose another --name");
  }
  return UserRecord{registry.next_guest(), std::move(name)};
}

Result<void> Enroller::renew(const Call& call) {
  const std::optional<net::Credential>& shown = call.exchange->credential;
  if (!shown) return fail(ErrorCode::forbidden, "you have no certificate to renew");
  MemberRecord member = SHEAF_TRY(gate_.member_behind(*shown));
  if (shown->expiry + kLongestAbsence < wall_clock()) {
    return fail(ErrorCode::forbidden, "this certificate expired more than a year ago",
                "ask the site's administrator for a new token, and join again");
  }
  const auto application = SHEAF_TRY(call.body<Application>());
  member.key = SHEAF_TRY(net::fingerprint_of_key(application.public_key));
  member.earlier_key = shown->key;
  if (gate_.registry().holder_of(member.key) != nullptr) return key_in_use();

  gate_.directory().forget(member.uid);
  Grant granted = SHEAF_TRY(grant(member, application));
  SHEAF_TRY(gate_.registry().save({.members = {member}}));
  call.answer<Grant>(std::move(granted));
  return {};
}

Result<Grant> Enroller::grant(const MemberRecord& member, const Application& application) {
  if (!doorway_) return fail(ErrorCode::conflict, "this site does not listen");
  Identity identity = gate_.identity_of(SHEAF_TRY(gate_.caller_for(member)));
  const Instant now = wall_clock();
  std::string certificate = SHEAF_TRY(doorway_->authority.certify(
      application.public_key, fmt::format("{} {}", name_of(member.kind), identity.name), now,
      now + life_));
  return Grant{std::move(certificate), life_, std::move(identity)};
}

Result<void> Enroller::describe(const Call& call) {
  Identity identity = gate_.identity_of({.actor = call.actor, .node = call.node});
  const auto host = call.node ? state_.hosts.find(*call.node) : state_.hosts.end();
  identity.linked = host != state_.hosts.end() && host->second.connected;
  // A node whose arrival cannot be stored is dropped again.
  driver_.when_stored([call, identity](const Result<void>& stored) mutable {
    identity.linked = identity.linked && stored.has_value();
    call.answer<Identity>(std::move(identity));
  });
  return {};
}

}  // namespace sheaf::site
