#include "cli/comparison.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/enum.h"
#include "cli/output.h"

namespace sheaf::cli {
namespace {

using Reports = std::vector<sim::Report>;
using sim::Report;

constexpr std::size_t kHeaviestShown = 10;

std::string clock_time(double seconds) { return stopwatch(Seconds{std::llround(seconds)}); }
std::string per_cent(double part) { return fmt::format("{:.1f}%", 100 * part); }

std::string title_of(const Report& report) {
  std::string title(name_of(report.policy));
  if (report.policy == Discipline::balanced && !report.fair_share) title += ", no fair share";
  if (report.broker) title = fmt::format("{}, {}", name_of(*report.broker), title);
  return report.config ? fmt::format("{} ({})", *report.config, title) : title;
}

std::vector<std::string> row(std::vector<std::string> cells, const Reports& reports,
                             const std::function<std::string(const Report&)>& cell) {
  for (const Report& report : reports) cells.push_back(cell(report));
  return cells;
}

void print_totals(const Reports& reports) {
  Table table(row({""}, reports, title_of));
  const auto add = [&](const char* name, const std::function<std::string(const Report&)>& cell) {
    table.add(row({name}, reports, cell));
  };
  add("Jobs", [](auto& it) { return std::to_string(it.jobs); });
  add("Utilisation", [](auto& it) {
    return fmt::format("{} of {}", per_cent(it.utilisation), counted(it.cpus, "CPU"));
  });
  add("Mean wait", [](auto& it) { return clock_time(it.mean_wait_s); });
  add("  of the lighter half of users", [](auto& it) {
    return it.lighter_half.jobs > 0 ? clock_time(it.lighter_half.mean_wait_s) : "-";
  });
  add("99th percentile", [](auto& it) { return clock_time(it.p99_wait_s); });
  add("Longest wait", [](auto& it) { return clock_time(it.max_wait_s); });
  add("Mean turnaround", [](auto& it) { return clock_time(it.mean_turnaround_s); });
  add("Mean bounded slowdown",
      [](auto& it) { return fmt::format("{:.2f}", it.mean_bounded_slowdown); });
  add("Waited under 2 min", [](auto& it) { return per_cent(it.wait_shares.under_2_min); });
  add("  under 1 h", [](auto& it) { return per_cent(it.wait_shares.under_1_h); });
  add("  under 3 h", [](auto& it) { return per_cent(it.wait_shares.under_3_h); });
  add("  under 8 h", [](auto& it) { return per_cent(it.wait_shares.under_8_h); });
  add("  longer", [](auto& it) { return per_cent(it.wait_shares.longer); });
  if (reports.front().broker) {
    add("Ran at another site", [](auto& it) { return std::to_string(it.ran_abroad); });
    add("Messages between sites", [](auto& it) { return std::to_string(it.messages); });
  }
  if (reports.front().passes) {
    add("A pass: median, p99, longest", [](auto& it) {
      const sim::PassTimes took = it.passes.value_or(sim::PassTimes{});
      return fmt::format("{:.2f}, {:.2f}, {:.0f} ms", took.median_ms, took.p99_ms, took.max_ms);
    });
  }
  if (std::ranges::any_of(reports, &Report::preemptions)) {
    add("Preemptions", [](auto& it) { return std::to_string(it.preemptions); });
  }
  if (std::ranges::any_of(reports, &Report::evictions))
    add("Evictions", [](auto& it) { return std::to_string(it.evictions); });
  if (std::ranges::any_of(reports, [](auto& it) { return it.wasted_share > 0; })) {
    add("Useful CPU hours", [](auto& it) { return fmt::format("{:.0f}", it.cpu_hours); });
    add("Wasted CPU hours", [](auto& it) {
      return fmt::format("{:.0f} ({})", it.wasted_cpu_hours, per_cent(it.wasted_share));
    });
  }
  if (std::ranges::any_of(reports, &Report::timed_out)) {
    add("Ended by a queue's time limit", [](auto& it) { return std::to_string(it.timed_out); });
  }
  table.print();
}

// Policies may differ in their groups, and in whose jobs they take.
void print_waits(const Reports& reports, std::vector<sim::NamedWaits> Report::* part,
                 const std::string& kind, bool in_full) {
  std::vector<const sim::NamedWaits*> names;
  for (const Report& report : reports) {
    for (const sim::NamedWaits& waits : report.*part) {
      const auto is_it = [&](const sim::NamedWaits* it) { return it->name == waits.name; };
      if (std::ranges::none_of(names, is_it)) names.push_back(&waits);
    }
  }
  if (names.size() < 2 && !in_full) return;
  const std::size_t shown = in_full ? names.size() : std::min(names.size(), kHeaviestShown);
  fmt::print(
      "\nMean wait by {}{}\n", kind,
      shown < names.size() ? fmt::format(", the heaviest {} of {}", shown, names.size()) : "");
  Table table(row({part == &Report::by_size ? "CPUS" : upper(kind), "JOBS", "CPU HOURS"}, reports,
                  title_of));
  for (const sim::NamedWaits* first : std::span(names).first(shown)) {
    table.add(
        row({first->name, std::to_string(first->jobs), fmt::format("{:.0f}", first->cpu_hours)},
            reports, [&](const Report& report) {
              const auto own = std::ranges::find(report.*part, first->name, &sim::NamedWaits::name);
              return own == (report.*part).end() ? "-" : clock_time(own->mean_wait_s);
            }));
  }
  table.print("  ");
}

void print_skipped(const Reports& reports) {
  std::vector<std::vector<std::string>> lists;
  for (const Report& report : reports) {
    std::vector<std::string>& list = lists.emplace_back();
    for (const Skipped& skipped : report.skipped) list.push_back(in_words(skipped));
  }
  const bool alike = std::ranges::count(lists, lists.front()) == std::ssize(lists);
  for (std::size_t at = 0; at < (alike ? 1 : lists.size()); ++at) {
    if (lists[at].empty()) continue;
    fmt::print("\nSkipped{}\n", alike ? "" : " under " + printable(title_of(reports[at])));
    for (const std::string& line : lists[at]) fmt::print("  {}\n", printable(line));
  }
}

}  // namespace

Result<Breakdown> breakdown_named(const std::vector<std::string>& lists) {
  if (lists.empty()) return Breakdown{};
  Breakdown breakdown{false, false, false, true};
  for (const std::string& list : lists) {
    for (const std::string_view name : split(list, ',')) {
      if (name != "user" && name != "group" && name != "size") {
        return fail(ErrorCode::usage, "--by takes user, group or size, not " + in_quotes(name));
      }
      (name == "user"    ? breakdown.users
       : name == "group" ? breakdown.groups
                         : breakdown.sizes) = true;
    }
  }
  return breakdown;
}

void print_comparison(const Reports& reports, const Breakdown& breakdown) {
  print_totals(reports);
  if (reports.front().broker) print_waits(reports, &Report::by_site, "site", true);
  if (breakdown.sizes) print_waits(reports, &Report::by_size, "size", true);
  if (breakdown.groups) print_waits(reports, &Report::by_group, "group", breakdown.in_full);
  if (breakdown.users) print_waits(reports, &Report::by_user, "user", breakdown.in_full);
  print_skipped(reports);
}

std::string in_words(const Skipped& skipped) {
  return fmt::format("{}: {}{}", counted(skipped.jobs, "job"), skipped.cause,
                     skipped.first.empty() ? "" : " (first at " + skipped.first + ")");
}

}  // namespace sheaf::cli
