// `sheaf tokens`.

#include <algorithm>

#include "base/enum.h"
#include "cli/client.h"
#include "cli/output.h"

namespace sheaf::cli {
namespace {

std::string grants_of(const Invitation& terms) {
  std::vector<std::string> parts;
  for (const auto& [label, value] : {std::pair("pool ", &terms.pool),
                                     {"domain ", &terms.domain},
                                     {"owner ", &terms.owner},
                                     {"account ", &terms.account}}) {
    if (!value->empty()) parts.push_back(label + *value);
  }
  if (terms.kind == MemberKind::user && terms.account.empty()) parts.emplace_back("guest");
  if (terms.diskless) parts.emplace_back("diskless");
  if (terms.admin) parts.emplace_back("administrator");
  return join(parts, ", ");
}

Result<std::vector<InvitationView>> withdraw(Client& client, std::span<const std::string> words) {
  const auto is_number = [](const std::string& word) {
    return parse_integer<std::uint32_t>(word).has_value();
  };
  if (words[0] != "withdraw" || words.size() < 2 ||
      !std::ranges::all_of(words.subspan(1), is_number)) {
    return fail(ErrorCode::usage, "give no words, or 'withdraw' and the numbers of tokens");
  }
  std::vector<InvitationView> withdrawn;
  for (const std::string& id : words.subspan(1)) {
    const net::Request request{.method = "POST", .path = "/v1/tokens/" + id + "/withdraw"};
    withdrawn.push_back(SHEAF_TRY(client.call(request).and_then(from_json<InvitationView>)));
    chat(fmt::format("Withdrew token {}.", id));
  }
  return withdrawn;
}

Result<Exit> tokens(const ParsedWords& words) {
  Client client;
  const bool listing = words.operands.empty();
  const auto all = SHEAF_TRY(listing ? client.get<std::vector<InvitationView>>("/v1/tokens")
                                     : withdraw(client, words.operands));
  if (words.has("json")) print_json(all);
  if (words.has("json") || !listing) return Exit::success;
  Table table({"ID", "FOR", "NAME", "USED", "EXPIRES", "BY", "GRANTS"});
  for (const InvitationView& it : all) {
    table.add({std::to_string(it.id), std::string(name_of(it.kind)),
               it.name.empty() ? "-" : it.name,
               it.kind == MemberKind::tes ? "-" : fmt::format("{}/{}", it.used, it.uses),
               local_time(it.expiry_time), it.invited_by, grants_of(it)});
  }
  table.print();
  return Exit::success;
}

}  // namespace

Command tokens_command() {
  return {.name = "tokens",
          .summary = "list the tokens that can still be used, or withdraw some",
          .forms = {"[OPTIONS]", "withdraw ID..."},
          .about = "Those who have already joined with a token stay when it is withdrawn.",
          .run = tokens};
}

}  // namespace sheaf::cli
