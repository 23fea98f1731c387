// table.h: reads a table of values as people and spreadsheets save it.
//
// Cells are separated by commas, semicolons or tabs, and are never interpreted: "007" stays "007".
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text_file.h"
#include "model/submission.h"

namespace sheaf {

struct Table {
  std::size_t heading_line = 0;
  std::vector<std::string> headings;  // One is empty if its column has values but no name.
  std::vector<SweepRow> rows;         // At least one.
  std::vector<std::string> warnings;
};

// `is_wanted` says whether the caller expects a column of that name. It tells the headings from a
// title above them, and a single column whose values have commas from several.
[[nodiscard]] Result<Table> read_table(const TextFile& file,
                                       const std::function<bool(std::string_view)>& is_wanted);

}  // namespace sheaf
