// `sheaf shares`.

#include <map>

#include "base/enum.h"
#include "base/size.h"
#include "cli/client.h"
#include "cli/output.h"
#include "model/policy_views.h"

namespace sheaf::cli {
namespace {

void print_tree(const SharesView& view) {
  Table table({"GROUP OR USER", "SHARE", "OF SIBLINGS", "HAS HAD", "CPU HOURS", "RUNNING"});
  std::map<std::string, std::size_t> depths;
  for (const ShareView& share : view.shares) {
    const std::size_t depth = share.parent.empty() ? 0 : depths[share.parent] + 1;
    if (!share.is_user) depths[share.name] = depth;
    table.add({std::string(2 * depth, ' ') + share.name + (share.is_user ? "" : "/"),
               std::to_string(share.share), fmt::format("{:.1f}%", share.share_percent),
               fmt::format("{:.1f}%", share.usage_percent),
               fmt::format("{:.2f}", share.usage_cpu_hours),
               fmt::format("{:.4g}", share.running_cpus)});
  }
  table.print();
}

std::string reclaim_of(const Pool& pool) {
  if (pool.owner.empty()) return "-";
  if (pool.reclaim.how == Reclaim::requeue)
    return "requeue after " + sheaf::in_words(pool.reclaim.grace);
  return pool.reclaim.how == Reclaim::suspend ? "suspend" : "next free slot";
}

void print_pools(const SharesView& view) {
  Table table({"POOL", "OWNER", "RECLAIM", "NODES", "CPUS", "OWNER'S JOBS", "OTHER JOBS"});
  for (const PoolView& pool : view.pools) {
    table.add({pool.name, pool.owner.empty() ? "-" : pool.owner, reclaim_of(pool),
               std::to_string(pool.nodes), std::to_string(pool.cpus),
               std::to_string(pool.owner_cpus), std::to_string(pool.other_cpus)});
  }
  fmt::print("\n");
  table.print();
}

void print_limits(const SharesView& view) {
  Table table({"LIMIT OF", "ON", "USED", "LIMIT"});
  for (const LimitView& limit : view.limits) {
    const bool is_memory = limit.measure == Measure::memory_mib;
    table.add({limit.of, is_memory ? "memory" : std::string(name_of(limit.measure)),
               is_memory ? mib_in_words(static_cast<std::int64_t>(limit.used))
                         : fmt::format("{}", limit.used),
               is_memory ? mib_in_words(limit.limit) : std::to_string(limit.limit)});
  }
  fmt::print("\n");
  table.print();
}

Result<Exit> shares(const ParsedWords& words) {
  SHEAF_TRY(expect_no_operands(words));
  const auto view = SHEAF_TRY(Client().get<SharesView>("/v1/shares"));
  if (words.has("json")) {
    print_json(view);
    return Exit::success;
  }
  print_tree(view);
  if (!view.pools.empty()) print_pools(view);
  if (!view.limits.empty()) print_limits(view);
  chat(view.fair_share ? fmt::format("\nUsage halves every {}.", sheaf::in_words(view.half_life))
                       : "\nThis site does not order jobs by fair share.");
  return Exit::success;
}

}  // namespace

Command shares_command() {
  return {
      .name = "shares",
      .summary = "show fair share, the pools' owners and the limits",
      .forms = {"[OPTIONS]"},
      .about =
          "Shows what each group and user has had against its share, who is using each pool, "
          "and how\nmuch of each limit and licence is in use. GPUs and memory count as CPUs, by "
          "the part of a\nnode that they take.",
      .run = shares};
}

}  // namespace sheaf::cli
