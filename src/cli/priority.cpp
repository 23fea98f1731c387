#include "cli/priority.h"

#include "cli/output.h"

namespace sheaf::cli {
namespace {

// An only child has all of the share and all of the usage, which says nothing.
bool has_siblings(const ShareView& view) { return view.is_user || view.share_percent < 100; }

}  // namespace

void print_priority(const PriorityView& priority) {
  fmt::print("\nPriority: place {} of {}\n", priority.place, priority.places);
  Table table;
  if (priority.preempts) table.add({"deadline", "its queue goes before all others, and preempts"});
  if (priority.overdue) table.add({"overdue", "younger jobs have been passing it for too long"});
  table.add({"queue", std::to_string(priority.queue)});
  if (priority.rules != 0) table.add({"site's rules", fmt::format("{:+g}", priority.rules)});
  if (priority.newcomer) table.add({"newcomer", "its user has had nothing yet"});
  for (const ShareView& level : priority.fair_share) {
    if (!has_siblings(level)) continue;
    table.add({"fair share", fmt::format("{} {} has had {:.0f}% for a share of {:.0f}%",
                                         level.is_user ? "user" : "group", level.name,
                                         level.usage_percent, level.share_percent)});
  }
  const std::string waited = "has waited " + sheaf::in_words(priority.waited);
  if (priority.predicted_time) {
    table.add({"urgency",
               fmt::format("{}: it {}, and is predicted to run for {}",
                           priority.aged ? "by age alone" : fmt::format("{:.3g}", priority.urgency),
                           waited, sheaf::in_words(*priority.predicted_time))});
  } else {
    table.add({"age", "it " + waited});
  }
  table.print("  ");
}

std::string standing_of(const PriorityView& priority) {
  return priority.preempts   ? "deadline"
         : priority.overdue  ? "overdue"
         : priority.newcomer ? "newcomer"
         : priority.aged     ? "aged"
                             : "";
}

std::string fair_share_of(const PriorityView& priority) {
  std::vector<std::string> levels;
  for (const ShareView& level : priority.fair_share) {
    if (!has_siblings(level)) continue;
    levels.push_back(
        fmt::format("{} {:.2f}", level.name, level.usage_percent / level.share_percent));
  }
  return levels.empty() ? "-" : join(levels, " > ");
}

}  // namespace sheaf::cli
