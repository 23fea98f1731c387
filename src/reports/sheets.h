// sheets.h: a report as tables, for a terminal or a spreadsheet.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "model/report.h"

namespace sheaf::reports {

struct Percent {
  double part = 0;
};
struct Span {
  double seconds = 0;
};
using Cell = std::variant<std::monostate, std::string, std::int64_t, double, Percent, Span>;

struct Sheet {
  std::string name;  // By which `sheaf report` is asked for it.
  std::string title;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

[[nodiscard]] std::vector<Sheet> sheets_of(const Report& report);

// Rounded, for people.
[[nodiscard]] std::string in_words(const Cell& cell);
// No cell is taken for a formula, or has a control character.
[[nodiscard]] std::string as_csv(const Sheet& sheet);

}  // namespace sheaf::reports
