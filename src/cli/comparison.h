// comparison.h: prints the reports of replays side by side.
#pragma once

#include <string>
#include <vector>

#include "sim/report.h"

namespace sheaf::cli {

// Which tables follow the totals.
struct Breakdown {
  bool sizes = true;
  bool groups = true;
  bool users = true;
  bool in_full = false;  // Otherwise only the heaviest users and groups.
};

// Each of "user", "group" and "size". With none, a little of all.
[[nodiscard]] Result<Breakdown> breakdown_named(const std::vector<std::string>& lists);

void print_comparison(const std::vector<sim::Report>& reports, const Breakdown& breakdown);

// "12 jobs: no run time (first at line 40)"
[[nodiscard]] std::string in_words(const Skipped& skipped);

}  // namespace sheaf::cli
