// `sheaf allocations`.

#include <fmt/core.h>

#include "cli/client.h"
#include "cli/output.h"
#include "model/allocation.h"
#include "model/hours.h"

namespace sheaf::cli {
namespace {

std::string remark_on(const AllocationView& project) {
  std::vector<std::string> parts;
  if (!project.is_member) parts.emplace_back("you are no member");
  if (!project.is_current) parts.push_back(fmt::format("as last heard from site {}", project.home));
  for (const SliceView& slice : project.slices) {
    parts.push_back(fmt::format("site {} has spent {} of its slice of {}", slice.site,
                                amount_in_words(slice.spent_cpu_hours),
                                amount_in_words(slice.cpu_hours)));
  }
  return join(parts, "; ");
}

Result<Exit> allocations(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const auto projects = SHEAF_TRY(Client().get<std::vector<AllocationView>>("/v1/allocations"));
  if (words.has("json")) {
    print_json(projects);
    return Exit::success;
  }
  Table table({"PROJECT", "CPU HOURS", "SPENT", "PLEDGED", "BALANCE", "UNTIL", "DETAIL"});
  for (const AllocationView& it : projects) {
    table.add({it.project, amount_in_words(it.cpu_hours), amount_in_words(it.spent_cpu_hours),
               amount_in_words(it.pledged_cpu_hours), amount_in_words(it.balance_cpu_hours),
               local_time(it.until), remark_on(it)});
  }
  table.print();
  if (projects.empty()) chat("This site knows no projects, so no job needs an allocation.");
  return Exit::success;
}

}  // namespace

Command allocations_command() {
  return {
      .name = "allocations",
      .summary = "show projects' balances of CPU hours",
      .forms = {"[OPTIONS]"},
      .about =
          "Lists this site's projects, and those of its peers that have members here. The figures\n"
          "are for the whole grid. PLEDGED is what jobs under way may still cost, up to their "
          "time\n"
          "limits. `sheaf submit --account PROJECT` chooses which one pays.",
      .run = allocations};
}

}  // namespace sheaf::cli
