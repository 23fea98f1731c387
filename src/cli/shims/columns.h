// columns.h: the three notations in which Slurm's commands take the columns of a table.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace sheaf::cli::shims {

struct Heading {
  char letter = 0;
  std::string_view names;  // In lower case, separated by spaces.
  std::string_view title;
  int width = 0;  // In sacct, where a negative one aligns to the left.
  bool is_never_cut = false;
};

struct Column {
  std::size_t field = 0;
  std::size_t width = 0;  // 0 for as wide as its text.
  bool to_right = false;
  std::string suffix;
  bool is_never_cut = false;
};

struct Layout {
  std::string prefix;
  std::vector<Column> columns;
};

// "%.18i %j", as in squeue -o.
[[nodiscard]] Result<Layout> read_letters(std::string_view format, std::span<const Heading> known);
// "jobid:.10,name", as in squeue -O.
[[nodiscard]] Result<Layout> read_names(std::string_view format, std::span<const Heading> known);
// "JobID%20,State", as in sacct -o.
[[nodiscard]] Result<Layout> read_sacct_names(std::span<const std::string> names,
                                              std::span<const Heading> known);

using Cells = std::vector<std::string>;  // One for each column.

[[nodiscard]] Cells titles_of(const Layout& layout, std::span<const Heading> known);
void print_titles(Layout layout, std::span<const Heading> known);
void print_line(const Layout& layout, const Cells& cells);

struct SacctStyle {
  bool has_header = true;
  std::string delimiter;  // Empty for aligned columns.
  bool ends_with_delimiter = false;
};
void print_sacct_table(const Layout& layout, std::span<const Heading> known,
                       const std::vector<Cells>& rows, const SacctStyle& style);

template <class Row>
struct Field {
  Heading heading;
  std::string (*text)(const Row&);
};

template <class Row>
class Fields {
 public:
  Fields(std::initializer_list<Field<Row>> fields) {
    for (const Field<Row>& field : fields) {
      headings_.push_back(field.heading);
      texts_.push_back(field.text);
    }
  }

  [[nodiscard]] std::span<const Heading> headings() const { return headings_; }
  [[nodiscard]] Cells cells(const Layout& layout, const Row& row) const {
    Cells cells;
    cells.reserve(layout.columns.size());
    for (const Column& column : layout.columns) cells.push_back(texts_[column.field](row));
    return cells;
  }

 private:
  std::vector<Heading> headings_;
  std::vector<std::string (*)(const Row&)> texts_;
};

}  // namespace sheaf::cli::shims
