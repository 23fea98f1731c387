#include "site/users.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace sheaf::site {
namespace {

using store::MemberRecord;
using store::UserRecord;

bool is_login_of(const MemberRecord& member, const UserRecord& user) {
  return member.kind == MemberKind::user && member.uid == user.id && !member.revoked;
}

UserView view_of(Gate& gate, const UserRecord& user) {
  UserView view{
      .name = user.name, .guest = user.id >= User::kFirstGuest, .disabled = user.disabled};
  if (!view.guest) {
    const Account& account = gate.directory().account(user.id);
    view.admin = gate.is_admin(account);
    view.groups = account.groups;
  }
  for (const auto& [id, member] : gate.registry().members()) {
    if (!is_login_of(member, user)) continue;
    ++view.logins;
    view.admin = view.admin || member.admin;
  }
  return view;
}

// An account that has never called can be named too, to be disabled beforehand.
Result<UserRecord> find_user(Gate& gate, const std::string& name) {
  const UserRecord* known = gate.registry().user_named(name);
  if (known != nullptr && known->id >= User::kFirstGuest) return *known;
  if (const auto uid = Directory::uid_of(name)) {
    known = gate.registry().user(*uid);
    return UserRecord{*uid, name, known != nullptr && known->disabled};
  }
  if (known != nullptr) return *known;
  if (name.find('@') != std::string::npos) {
    return fail(ErrorCode::not_found, "there is no user " + in_quotes(name),
                "a peer's users are let in or kept out by `users` in its [[peer]] table");
  }
  std::vector<std::string_view> names;
  for (const auto& [id, user] : gate.registry().users()) names.emplace_back(user.name);
  const auto guess = nearest(name, names);
  return fail(ErrorCode::not_found, "there is no user " + in_quotes(name),
              guess ? fmt::format("did you mean {}?", *guess) : "`sheaf users` lists them");
}

// Only an administrator sees the others.
Result<void> list(Gate& gate, const Call& call) {
  auto users = gate.registry().users();
  users.try_emplace(gate.owner().uid, UserRecord{gate.owner().uid, gate.owner().name});
  std::vector<UserView> views;
  for (const auto& [id, user] : users) {
    if (call.actor.admin || id == call.actor.user.uid) views.push_back(view_of(gate, user));
  }
  std::ranges::sort(views, {}, &UserView::name);
  call.answer<std::vector<UserView>>(std::move(views));
  return {};
}

// Those that the user made or that name them, since either could let them in again.
std::vector<store::InvitationRecord> tokens_withdrawn_with(Gate& gate, const UserRecord& user) {
  std::vector<store::InvitationRecord> tokens;
  for (const auto& [id, token] : gate.registry().invitations()) {
    const bool names = token.kind == MemberKind::tes
                           ? token.uid == user.id
                           : token.kind == MemberKind::user &&
                                 (token.name == user.name || token.account == user.name);
    const bool made = token.invited_by == user.name && user.id != gate.owner().uid;
    if (token.used < token.uses && (names || made)) tokens.emplace_back(token).withdrawn = true;
  }
  return tokens;
}

Result<void> set_disabled(Gate& gate, bool disabled, const Call& call) {
  UserRecord user = SHEAF_TRY(find_user(gate, call.word));
  if (disabled && user.id == gate.owner().uid) {
    return fail(
        ErrorCode::conflict, user.name + " runs this site, and cannot be disabled",
        fmt::format("`sheaf users revoke {}` ends the logins on other machines", user.name));
  }
  user.disabled = disabled;
  store::Registry::Changes changes{.users = {user}};
  if (disabled) changes.invitations = tokens_withdrawn_with(gate, user);
  SHEAF_TRY(gate.shut_out(changes, call.exchange.get()));
  call.audit(disabled ? "user.disable" : "user.enable", user.name);
  log::info("{} has {} user {}", call.actor.user.name, disabled ? "disabled" : "enabled",
            user.name);
  call.answer<UserView>(view_of(gate, user));
  return {};
}

Result<void> revoke(Gate& gate, const Call& call) {
  const UserRecord user = SHEAF_TRY(find_user(gate, call.word));
  store::Registry::Changes changes{.invitations = tokens_withdrawn_with(gate, user)};
  for (const auto& [id, member] : gate.registry().members()) {
    if (is_login_of(member, user)) changes.members.emplace_back(member).revoked = true;
  }
  SHEAF_TRY(gate.shut_out(changes, call.exchange.get()));
  gate.links.end_all(user.id);
  gate.sessions.end_all(user.id);
  call.audit("user.revoke", user.name, counted(std::ssize(changes.members), "login"));
  log::info("{} has revoked {} of user {}", call.actor.user.name,
            counted(std::ssize(changes.members), "login"), user.name);
  call.answer<UserView>(view_of(gate, user));
  return {};
}

}  // namespace

std::vector<Route> user_routes(Gate& gate) {
  const std::vector admin{Role::administrator};
  const auto it = std::ref(gate);
  return {{"GET", "/v1/users", {Role::user}, std::bind_front(list, it)},
          {"POST", "/v1/users/{name}/disable", admin, std::bind_front(set_disabled, it, true)},
          {"POST", "/v1/users/{name}/enable", admin, std::bind_front(set_disabled, it, false)},
          {"POST", "/v1/users/{name}/revoke", admin, std::bind_front(revoke, it)}};
}

}  // namespace sheaf::site
