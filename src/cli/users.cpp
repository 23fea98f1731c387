// `sheaf users`.

#include <algorithm>

#include "cli/client.h"
#include "cli/output.h"

namespace sheaf::cli {
namespace {

Result<std::vector<UserView>> list(Client& client, const std::vector<std::string>& names) {
  auto all = SHEAF_TRY(client.get<std::vector<UserView>>("/v1/users"));
  for (const std::string& name : names) {
    if (std::ranges::count(all, name, &UserView::name) > 0) continue;
    return fail(ErrorCode::not_found, "there is no user " + in_quotes(name),
                "`sheaf users` lists them; it can also disable, enable or revoke one");
  }
  std::erase_if(all, [&](const UserView& user) {
    return !names.empty() && std::ranges::count(names, user.name) == 0;
  });
  return all;
}

Result<std::vector<UserView>> change(Client& client, std::span<const std::string> words) {
  const std::string& verb = words[0];
  if (words.size() < 2) return fail(ErrorCode::usage, "name a user to " + verb);
  std::vector<UserView> changed;
  for (const std::string& name : words.subspan(1)) {
    if (name.empty() || name.find('/') != std::string::npos) {
      return fail(ErrorCode::not_found, "there is no user " + in_quotes(name));
    }
    const net::Request request{.method = "POST",
                               .path = fmt::format("/v1/users/{}/{}", name, verb)};
    changed.push_back(SHEAF_TRY(client.call(request).and_then(from_json<UserView>)));
    if (verb == "disable") {
      chat(fmt::format("Disabled {0}, whose jobs carry on; `sheaf cancel --user {0}` ends them.",
                       name));
    } else if (verb == "revoke") {
      chat(
          fmt::format("{0} has no login now. Their jobs carry on, and a new token would let them "
                      "in; `sheaf users disable {0}` prevents that.",
                      name));
    } else {
      chat(fmt::format("Enabled {}.", name));
    }
  }
  return changed;
}

Result<Exit> users(const ParsedWords& words) {
  Client client;
  const bool listing =
      words.operands.empty() || !is_one_of(words.operands[0], "disable enable revoke");
  const auto all =
      SHEAF_TRY(listing ? list(client, words.operands) : change(client, words.operands));
  if (words.has("json")) print_json(all);
  if (words.has("json") || !listing) return Exit::success;
  Table table({"USER", "KIND", "ROLE", "STATE", "LOGINS", "GROUPS"});
  for (const UserView& user : all) {
    table.add({user.name, user.guest ? "guest" : "account", user.admin ? "administrator" : "user",
               user.disabled ? "disabled" : "enabled", std::to_string(user.logins),
               join(user.groups, ",")});
  }
  table.print();
  return Exit::success;
}

}  // namespace

Command users_command() {
  return {.name = "users",
          .summary = "list the site's users, or shut one out",
          .forms = {"[OPTIONS] [USER...]", "disable|enable|revoke USER..."},
          .about =
              "Lists those who have used the site; only an administrator sees the others. LOGINS "
              "counts\nthe other machines that a user has joined from.\n\n"
              "  disable  refuses the user everywhere, until `enable`\n"
              "  revoke   ends the user's logins for good, as after the loss of a laptop\n\n"
              "Both break the user's connections at once, and leave their jobs alone.",
          .run = users};
}

}  // namespace sheaf::cli
