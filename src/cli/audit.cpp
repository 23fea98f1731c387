// `sheaf audit`.

#include <algorithm>

#include "base/posix.h"
#include "cli/client.h"
#include "cli/output.h"
#include "formats/periods.h"
#include "model/monitoring.h"

namespace sheaf::cli {
namespace {

Result<Exit> audit(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  net::Query query;
  for (const auto& [name, value] : words.options) {
    if (name == "user" || name == "action") query[std::string(name)] = value;
    if (name == "from")
      query["since"] = to_rfc3339(SHEAF_TRY(parse_period(value, wall_clock())).from);
  }
  Client client;
  const auto go_past = [](net::Query& next, const AuditEntry& last) {
    next["before"] = std::to_string(last.id);
  };
  auto all = SHEAF_TRY(all_pages<AuditEntry>(client, "/v1/audit", query, go_past));
  std::ranges::reverse(all);
  if (words.has("json")) {
    print_json(all);
    return Exit::success;
  }
  Table table({"TIME", "USER", "ACTION", "SUBJECT", "DETAIL"});
  for (const AuditEntry& it : all)
    table.add({local_time(it.time), it.user, it.action, it.subject, it.detail});
  table.print();
  return Exit::success;
}

}  // namespace

Command audit_command() {
  return {.name = "audit",
          .summary = "list who has changed policy, nodes, users or others' jobs",
          .forms = {"[OPTIONS]"},
          .about = "Oldest first. Only for administrators.",
          .options = {{"from", 0, "WHEN", "only since a date, or an age such as 7d"},
                      {"user", 'u', "NAME", "only what this user did"},
                      {"action", 0, "NAME", "only such as `node` or `node.drain`"}},
          .run = audit};
}

}  // namespace sheaf::cli
