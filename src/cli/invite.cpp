// `sheaf invite`.

#include "base/enum.h"
#include "cli/client.h"
#include "cli/output.h"

namespace sheaf::cli {
namespace {

Result<Invitation> invitation_in(const ParsedWords& words) {
  const auto kind = words.operands.empty() ? std::nullopt : named<MemberKind>(words.operands[0]);
  if (!kind || words.operands.size() > 2) {
    return fail(ErrorCode::usage,
                "say whom to invite: node, peer, user or tes, and perhaps a name");
  }
  Invitation terms{.kind = *kind,
                   .name = words.operands.size() == 2 ? words.operands[1] : "",
                   .pool = words.last("pool").value_or(""),
                   .domain = words.last("domain").value_or(""),
                   .owner = words.last("owner").value_or(""),
                   .account = words.last("account").value_or(""),
                   .admin = words.has("admin"),
                   .diskless = words.has("diskless")};
  if (terms.diskless) {
    terms.life = kLongestInvitation;
    terms.uses = kMostUses;
  }
  if (terms.kind == MemberKind::tes) terms.life = std::chrono::days{90};
  if (const auto text = words.last("expires")) {
    const auto life = parse_duration(*text);
    if (!life)
      return fail(ErrorCode::usage, "--expires: " + life.error().message, life.error().hint);
    terms.life = std::chrono::ceil<Seconds>(*life);
  }
  if (const auto text = words.last("uses")) {
    terms.uses = parse_integer<int>(*text).value_or(0);
    if (terms.uses < 1 || terms.uses > kMostUses) {
      return fail(ErrorCode::usage, fmt::format("--uses takes a number from 1 to {}, not {}",
                                                kMostUses, in_quotes(*text)));
    }
  }
  return terms;
}

Result<Exit> invite(const ParsedWords& words) {
  const Invitation terms = SHEAF_TRY(invitation_in(words));
  const auto made = SHEAF_TRY(Client().post<InvitationView>("/v1/tokens", terms));
  if (words.has("json")) {
    print_json(made);
    return Exit::success;
  }
  fmt::print("{}\n", printable(made.token.value_or("")));
  if (made.kind == MemberKind::tes) {
    chat(
        fmt::format("A TES client that has it as its bearer token acts as {}, until {} or `sheaf "
                    "tokens withdraw {}`.",
                    made.name, local_time(made.expiry_time), made.id));
    return Exit::success;
  }
  chat(fmt::format("Run `sheaf join TOKEN` with it on the other machine. It works {}, until {}.",
                   made.uses == 1 ? "once" : fmt::format("{} times", made.uses),
                   local_time(made.expiry_time)));
  return Exit::success;
}

}  // namespace

Command invite_command() {
  return {
      .name = "invite",
      .summary = "print a token with which a machine, a site or a user can join",
      .forms = {"node [OPTIONS] [NAME]", "peer [OPTIONS] [NAME]", "user [OPTIONS] [NAME]",
                "tes [--expires TIME] [NAME]"},
      .about =
          "Prints one line, for `sheaf join` on the other machine. Whoever has it can join, so "
          "pass\nit on like a password. The site must listen: see `sheaf up --listen`.\n\n"
          "  sheaf invite node --pool lab --uses 30 --expires 7d\n"
          "  sheaf invite peer physics\n"
          "  sheaf invite user maria\n"
          "  sheaf invite user --account ana\n\n"
          "A token for tes is a TES client's bearer token. Anybody can make one for themselves, "
          "and\nan administrator one for a guest with a NAME.",
      .options = {{"expires", 0, "TIME", "how long it works; by default 1d, or for tes 90d"},
                  {"uses", 0, "N", "how many may join with it; by default 1"},
                  {"pool", 0, "NAME", "the node's pool"},
                  {"domain", 0, "NAME", "'site' if the node has the site's files and accounts"},
                  {"owner", 0, "USER", "whose jobs the node may run unconfined"},
                  {"diskless", 0, "", "for machines that join anew at each boot; good for a year"},
                  {"account", 0, "NAME", "the user's account at the site; by default a guest"},
                  {"admin", 0, "", "make the user an administrator"}},
      .run = invite};
}

}  // namespace sheaf::cli
