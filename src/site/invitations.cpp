#include "site/invitations.h"

#include <fmt/core.h>

#include "base/enum.h"
#include "base/log.h"
#include "base/sha256.h"
#include "base/text.h"
#include "formats/token.h"

namespace sheaf::site {
namespace {

using store::InvitationRecord;

constexpr const char* kAskAgain = "ask for a new one, which `sheaf invite` at the site prints";

Result<void> check_for_node(const Invitation& terms) {
  if (!terms.account.empty() || terms.admin) {
    return fail(ErrorCode::usage, "--account and --admin are for a user's token");
  }
  for (const auto& [name, what] : {std::pair(&terms.name, "a node's name"),
                                   {&terms.pool, "a pool's name"},
                                   {&terms.domain, "a domain's name"}}) {
    if (!name->empty()) SHEAF_TRY(check_plain_name(*name, what));
  }
  if (terms.owner.empty() || Directory::uid_of(terms.owner)) return {};
  return check_plain_name(terms.owner, "a user's name");
}

Result<void> check_for_peer(const Invitation& terms) {
  if (!(terms.pool + terms.domain + terms.owner + terms.account).empty() || terms.admin) {
    return fail(ErrorCode::usage, "a peer's token takes only a name, --expires and --uses",
                "a [[peer]] table in the configuration says what its users may do");
  }
  if (terms.name.empty()) return {};
  if (terms.uses != 1) return fail(ErrorCode::usage, "a token that names a peer works once");
  return check_plain_name(terms.name, "a site's name");
}

Result<void> check_for_user(const Invitation& terms, const Actor& inviter, Gate& gate) {
  const Account& owner = gate.owner();
  if (!terms.pool.empty() || !terms.domain.empty() || !terms.owner.empty()) {
    return fail(ErrorCode::usage, "--pool, --domain and --owner are for a node's token");
  }
  if (terms.account.empty())
    return terms.name.empty() ? Result<void>() : check_guest_name(terms.name);
  if (!terms.name.empty() && terms.name != terms.account) {
    return fail(ErrorCode::usage, "a user with an account goes by that account's name",
                "leave out " + in_quotes(terms.name));
  }
  const auto uid = Directory::uid_of(terms.account);
  if (!uid || *uid >= User::kFirstGuest) {
    return fail(ErrorCode::not_found, "this site has no account " + in_quotes(terms.account),
                "without --account, the user is a guest");
  }
  if (!gate.serves_everybody() && *uid != owner.uid) {
    return fail(ErrorCode::forbidden,
                fmt::format("this site runs as {}, and can use no other account", owner.name),
                "invite a guest, or have root start the site");
  }
  // Otherwise any administrator could make themselves root.
  if (inviter.user.uid != owner.uid && inviter.user.uid != *uid) {
    return fail(ErrorCode::forbidden,
                fmt::format("only {} can tie a login to somebody else's account", owner.name));
  }
  return {};
}

Result<void> check_not_disabled(const store::Registry& registry, const Invitation& terms) {
  const store::UserRecord* user =
      registry.user_named(terms.account.empty() ? terms.name : terms.account);
  if (user == nullptr || !user->disabled) return {};
  return fail(ErrorCode::conflict, fmt::format("user {} is disabled", user->name),
              fmt::format("run `sheaf users enable {}` first", user->name));
}

std::string purpose_of(const Invitation& terms) {
  const std::string& name = terms.account.empty() ? terms.name : terms.account;
  return fmt::format("for a {}{}{}{}, with {}", name_of(terms.kind), name.empty() ? "" : " called ",
                     name, terms.admin ? " who is an administrator" : "",
                     counted(terms.uses, "use"));
}

std::uint32_t next_id(const store::Registry& registry) {
  return registry.invitations().empty() ? 1 : registry.invitations().rbegin()->first + 1;
}

// Any user can make TES tokens, so past a number each takes the place of one that is spent.
Result<std::uint32_t> id_for_token(const store::Registry& registry, std::uint32_t uid) {
  constexpr std::size_t kMostTokens = 100;
  std::vector<const InvitationRecord*> own;
  for (const auto& [id, token] : registry.invitations()) {
    if (token.kind == MemberKind::tes && token.uid == uid) own.push_back(&token);
  }
  if (own.size() < kMostTokens) return next_id(registry);
  for (const InvitationRecord* token : own) {
    if (token->withdrawn || token->expiry_time <= wall_clock()) return token->id;
  }
  return fail(ErrorCode::conflict, fmt::format("a user can have {} TES tokens", kMostTokens),
              "withdraw one of those that `sheaf tokens` lists");
}

// For the caller, or with a name for that guest.
Result<InvitationView> issue_tes_token(Gate& gate, const Call& call, Invitation terms) {
  if (!(terms.pool + terms.domain + terms.owner + terms.account).empty() || terms.admin ||
      terms.uses != 1)
    return fail(ErrorCode::usage, "a TES token takes only a guest's name and --expires");
  store::Registry& registry = gate.registry();
  store::Registry::Changes changes;
  Warrant holder = call.warrant;
  if (terms.name.empty()) {
    terms.name = call.actor.user.name;
  } else {
    SHEAF_TRY(check_guest_name(terms.name));
    const store::UserRecord* known = registry.user_named(terms.name);
    if (known != nullptr && known->id < User::kFirstGuest)
      return fail(ErrorCode::conflict, "the site already has a user called " + terms.name,
                  "choose another name for the guest");
    holder = {known != nullptr ? known->id : registry.next_guest()};
    if (known == nullptr) changes.users = {{holder.uid, terms.name}};
  }
  InvitationView view{terms, SHEAF_TRY(id_for_token(registry, holder.uid)), call.actor.user.name,
                      wall_clock() + terms.life};
  const std::string token = std::string(kTesTokenStart) + random_token() + random_token();
  changes.invitations = {{view, sha256_hex(token), false, holder.uid, holder.member}};
  SHEAF_TRY(registry.save(changes));
  call.audit("token.make", std::to_string(view.id), "for TES, as " + terms.name);
  view.token = token;
  return view;
}

// All but a user's own TES tokens are the administrators'.
bool may_touch(const Actor& actor, const InvitationRecord& token) {
  return actor.admin || (token.kind == MemberKind::tes && token.uid == actor.user.uid);
}

Result<void> invite(Gate& gate, const std::optional<Doorway>& doorway, const Call& call) {
  const auto terms = SHEAF_TRY(call.body<Invitation>());
  if (!call.actor.admin && (terms.kind != MemberKind::tes || !terms.name.empty()))
    return fail(ErrorCode::forbidden, "only an administrator may do this");
  if (terms.uses < 1 || terms.uses > kMostUses) {
    return invalid(fmt::format("a token can have from 1 to {} uses", kMostUses));
  }
  if (terms.diskless && terms.kind != MemberKind::node)
    return fail(ErrorCode::usage, "--diskless is for a node's token");
  if (terms.life < Seconds{1} || terms.life > kLongestInvitation) {
    return invalid("a token can last from 1 s to " + in_words(kLongestInvitation));
  }
  if (terms.kind == MemberKind::user || terms.kind == MemberKind::tes)
    SHEAF_TRY(check_not_disabled(gate.registry(), terms));
  if (terms.kind == MemberKind::tes) {
    call.answer(issue_tes_token(gate, call, terms));
    return {};
  }
  SHEAF_TRY(terms.kind == MemberKind::node   ? check_for_node(terms)
            : terms.kind == MemberKind::peer ? check_for_peer(terms)
                                             : check_for_user(terms, call.actor, gate));
  if (!doorway) {
    return fail(ErrorCode::conflict, "no other machine can reach this site yet",
                "run `sheaf up --listen 0.0.0.0:7400` first");
  }

  call.answer(issue_token(gate, *doorway, call, terms));
  return {};
}

Result<void> list(Gate& gate, const Call& call) {
  std::vector<InvitationView> open;
  for (const auto& [id, invitation] : gate.registry().invitations()) {
    if (check_usable(invitation) && may_touch(call.actor, invitation)) open.push_back(invitation);
  }
  call.answer<std::vector<InvitationView>>(std::move(open));
  return {};
}

Result<void> withdraw(Gate& gate, const Call& call) {
  const auto& all = gate.registry().invitations();
  const auto found = all.find(parse_integer<std::uint32_t>(call.word).value_or(0));
  if (found == all.end()) {
    return fail(ErrorCode::not_found, "there is no token " + in_quotes(call.word),
                "`sheaf tokens` lists their numbers");
  }
  InvitationRecord invitation = found->second;
  if (!may_touch(call.actor, invitation))
    return fail(ErrorCode::forbidden, "only an administrator may do this");
  invitation.withdrawn = true;
  SHEAF_TRY(gate.registry().save({.invitations = {invitation}}));
  call.audit("token.withdraw", call.word);
  log::info("{} withdrew token {}", call.actor.user.name, invitation.id);
  call.answer<InvitationView>(InvitationView(invitation));
  return {};
}

}  // namespace

std::vector<Route> invitation_routes(Gate& gate, const std::optional<Doorway>& doorway) {
  const std::vector user{Role::user};
  return {{"POST", "/v1/tokens", user, std::bind_front(invite, std::ref(gate), std::cref(doorway))},
          {"GET", "/v1/tokens", user, std::bind_front(list, std::ref(gate))},
          {"POST", "/v1/tokens/{name}/withdraw", user, std::bind_front(withdraw, std::ref(gate))}};
}

Result<InvitationView> issue_token(Gate& gate, const Doorway& doorway, const Call& call,
                                   const Invitation& terms) {
  const Token token{terms.kind, doorway.authority.fingerprint(), random_token(),
                    doorway.addresses()};
  InvitationView view{terms, next_id(gate.registry()), call.actor.user.name,
                      wall_clock() + terms.life};
  SHEAF_TRY(gate.registry().save({.invitations = {{view, sha256_hex(token.secret)}}}));
  call.audit("token.make", std::to_string(view.id), purpose_of(terms));
  log::info("{} made token {}, for a {}", view.invited_by, view.id, name_of(terms.kind));
  view.token = token.text();
  return view;
}

Result<InvitationRecord> find_invitation(const store::Registry& registry,
                                         const std::string& secret) {
  const std::string hash = sha256_hex(secret);
  for (const auto& [id, invitation] : registry.invitations()) {
    if (invitation.secret_hash == hash) return invitation;
  }
  return fail(ErrorCode::forbidden, "the site does not know this token", kAskAgain);
}

Result<void> check_usable(const InvitationRecord& invitation) {
  const auto refuse = [](const std::string& why) {
    return fail(ErrorCode::forbidden, "the token " + why, kAskAgain);
  };
  if (invitation.withdrawn) return refuse("has been withdrawn");
  if (invitation.used >= invitation.uses) {
    return refuse(invitation.uses == 1
                      ? "has already been used"
                      : fmt::format("has already been used all {} times", invitation.uses));
  }
  if (invitation.expiry_time <= wall_clock()) {
    return refuse("expired at " + to_rfc3339(invitation.expiry_time));
  }
  return {};
}

Result<void> check_guest_name(const std::string& name) {
  SHEAF_TRY(check_plain_name(name, "a guest's name"));
  // A uid without an entry goes by its number.
  if (!Directory::uid_of(name) && !Directory::uid_of(lower(name)) &&
      !parse_integer<std::uint32_t>(name)) {
    return {};
  }
  return fail(ErrorCode::conflict,
              fmt::format("a guest cannot be called {}, which names an account at the site", name),
              fmt::format("choose another name, or use `sheaf invite user --account {}`", name));
}

}  // namespace sheaf::site
