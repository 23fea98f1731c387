#include "formats/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>

#include "base/text.h"
#include "formats/job_environment.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf {
namespace {

using IsWanted = std::function<bool(std::string_view)>;

constexpr std::size_t kSampleRecords = 40;
constexpr std::size_t kMostTitleRecords = 10;
constexpr std::size_t kMostColumns = 1000;
constexpr char kOneColumn = '\n';

struct Record {
  std::size_t line = 0;
  SweepRow cells;
  bool after_gap = false;
  bool open_quote = false;

  [[nodiscard]] std::size_t filled() const {
    return cells.size() - static_cast<std::size_t>(std::ranges::count(cells, std::string_view()));
  }
};

// Yields the records that are not blank.
class Reader {
 public:
  Reader(std::string_view text, std::size_t line, char separator)
      : rest_(text), line_(line), ends_{separator, '\n'} {}

  std::optional<Record> next() {
    for (bool gap = false; !rest_.empty(); gap = true) {
      Record record{.line = line_, .after_gap = gap};
      for (bool more = true; more;) {
        std::string cell = take_cell(record);
        if (record.cells.size() <= kMostColumns || !cell.empty()) {
          record.cells.push_back(std::move(cell));
        }
        more = !rest_.empty() && rest_.front() != '\n';
        advance(1);
      }
      if (record.filled() > 0) return record;
    }
    return std::nullopt;
  }

 private:
  void advance(std::size_t count) {
    const std::string_view passed = rest_.substr(0, count);
    line_ += static_cast<std::size_t>(std::ranges::count(passed, '\n'));
    rest_.remove_prefix(passed.size());
  }

  [[nodiscard]] std::size_t cell_end(std::size_t from) const {
    return std::min(rest_.size(), rest_.find_first_of(ends_, from));
  }

  std::string take_cell(Record& record) {
    const std::string_view bare = trim(rest_.substr(0, cell_end(0)));
    if (bare.starts_with('"')) {
      std::string cell;
      std::size_t at = rest_.find('"') + 1;
      for (; at < rest_.size() && (rest_[at] != '"' || rest_.substr(at).starts_with("\"\""));
           ++at) {
        if (rest_[at] == '"') ++at;
        cell += rest_[at];
      }
      record.open_quote = record.open_quote || at == rest_.size();
      // With text after the closing quote, the quotes were part of the value.
      if (at < rest_.size() && trim(rest_.substr(at + 1, cell_end(at) - at - 1)).empty()) {
        advance(cell_end(at));
        return cell;
      }
    }
    advance(cell_end(0));
    return std::string(bare);
  }

  std::string_view rest_;
  std::size_t line_;
  std::string ends_;
};

// The number of cells up to the last that has something in it.
std::size_t used_width(const SweepRow& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

// One way to read the file, and how well it fits the first records.
struct Layout {
  char separator = kOneColumn;
  std::size_t titles = 0;  // Records above the headings.
  bool wanted = false;
  std::size_t fitting_rows = 0;
  bool plausible = false;
};

std::size_t count_titles(std::span<const Record> sample) {
  for (std::size_t at = 0; at + 1 < std::min(sample.size(), kMostTitleRecords); ++at) {
    const Record& next = sample[at + 1];
    const bool set_apart = next.after_gap && used_width(next.cells) > used_width(sample[at].cells);
    const bool remark = sample[at].cells[0].starts_with("# ");
    if (sample[at].filled() > 1 && !set_apart && !remark) return at;
  }
  return 0;
}

// Above a single column, a one-word name may follow phrases and a blank line, or notes such as
// "Exported: Monday".
std::size_t count_phrases(std::span<const Record> top) {
  const auto word = std::ranges::find_if(top, [](const Record& record) {
    return record.cells[0].find_first_of(" ,;:") == std::string::npos;
  });
  const bool labelled = top.front().cells[0].find(':') != std::string::npos;
  const bool heads =
      word != top.end() && (word->after_gap || labelled) && is_variable_name(word->cells[0]);
  return heads ? static_cast<std::size_t>(word - top.begin()) : 0;
}

Layout try_layout(Reader reader, char separator, const IsWanted& is_wanted) {
  std::vector<Record> sample;
  while (auto record = sample.size() < kSampleRecords ? reader.next() : std::nullopt) {
    sample.push_back(*std::move(record));
  }
  Layout layout{.separator = separator};
  if (sample.empty()) return layout;
  const auto top = std::span(sample).first(std::min(sample.size(), kMostTitleRecords));
  const auto named = std::ranges::find_if(
      top, [&](const Record& record) { return std::ranges::any_of(record.cells, is_wanted); });
  layout.wanted = named != top.end();
  layout.titles =
      layout.wanted ? static_cast<std::size_t>(named - top.begin()) : count_titles(sample);
  if (!layout.wanted && separator == kOneColumn) layout.titles = count_phrases(top);
  const std::size_t width = sample[layout.titles].cells.size();
  if (width == 1) {
    layout.plausible = separator == kOneColumn;
    return layout;
  }
  const auto rows = std::span(sample).subspan(layout.titles + 1);
  for (const Record& row : rows) layout.fitting_rows += row.cells.size() == width ? 1 : 0;
  layout.plausible = layout.titles == 0 || layout.wanted || 2 * layout.fitting_rows > rows.size();
  return layout;
}

// Commas come late, because tables with semicolons have decimal commas.
Layout choose_layout(std::string_view text, std::string_view separators,
                     const IsWanted& is_wanted) {
  std::vector<Layout> layouts;
  for (const char separator : separators) {
    layouts.push_back(try_layout(Reader(text, 1, separator), separator, is_wanted));
  }
  return std::ranges::max(layouts, {}, [](const Layout& layout) {
    return std::tuple(layout.plausible, layout.wanted, layout.fitting_rows);
  });
}

bool is_number(std::string_view cell) {
  return cell.find_first_not_of("0123456789.,+-eE") == std::string_view::npos &&
         (cell.empty() || cell.find_first_of(kDigits) != std::string_view::npos) &&
         cell.find_first_of("eE") != 0;
}

Result<void> add_record(Table& table, Record record) {
  if (record.open_quote) return invalid("a quote is never closed");
  const std::size_t used = used_width(record.cells);
  if (table.headings.empty()) {
    if (used > kMostColumns) {
      return invalid(fmt::format("the table has more than the limit of {} columns", kMostColumns));
    }
    if (std::ranges::all_of(record.cells, is_number)) {
      return invalid("the first row must name the columns, but it has only numbers",
                     "add a line of names above it");
    }
    record.cells.resize(used);
    table.headings = std::move(record.cells);
    table.heading_line = record.line;
    return {};
  }
  const std::size_t width = table.headings.size();
  if (used > width || record.cells.size() < width) {
    return invalid(fmt::format("this row has {}, but line {} names {}",
                               counted(used > width ? static_cast<std::int64_t>(used)
                                                    : std::ssize(record.cells),
                                       "value"),
                               table.heading_line, counted(std::ssize(table.headings), "column")),
                   used > width ? "put double quotes round a value that contains the separator"
                                : "give every row a value, or an empty place, for each column");
  }
  if (std::ssize(table.rows) == kMaxSweepRows) {
    return invalid(fmt::format("the table has more than the limit of {} rows", kMaxSweepRows),
                   "split it into several jobs");
  }
  record.cells.resize(width);
  table.rows.push_back(std::move(record.cells));
  return {};
}

// Spreadsheets put units below the names and totals at the foot. Either could be data, so it stays.
void warn_of_odd_rows(Table& table, const TextFile& file) {
  const auto warn = [&](std::size_t task, std::string_view kind) {
    table.warnings.push_back(
        fmt::format("{}: task {} looks like a row of {}; if so, remove it", file.name, task, kind));
  };
  const SweepRow& first = table.rows.front();
  const auto others = std::span(table.rows).subspan(1);
  for (std::size_t at = 0; at < first.size() && others.size() > 1; ++at) {
    const auto has_number = [at](const SweepRow& row) {
      return !row[at].empty() && is_number(row[at]);
    };
    if (std::ranges::all_of(others, has_number) && !is_number(first[at]) &&
        std::ranges::none_of(
            first, [](const std::string& cell) { return !cell.empty() && is_number(cell); })) {
      warn(1, "units");
      break;
    }
  }
  if (is_one_of(lower(table.rows.back().front()), "total total: totals"))
    warn(table.rows.size(), "totals");
  const auto remark = std::ranges::find_if(
      table.rows, [](const SweepRow& row) { return row.front().starts_with("# "); });
  if (remark != table.rows.end())
    warn(static_cast<std::size_t>(remark - table.rows.begin()) + 1, "comment");
}

// Margins and spacers have neither a name nor a value.
void drop_empty_columns(Table& table) {
  for (auto column = std::ssize(table.headings) - 1; column >= 0; --column) {
    const auto is_empty = [column](const SweepRow& row) { return row.begin()[column].empty(); };
    if (!is_empty(table.headings) || !std::ranges::all_of(table.rows, is_empty)) continue;
    table.headings.erase(table.headings.begin() + column);
    for (SweepRow& row : table.rows) row.erase(row.begin() + column);
  }
}

}  // namespace

Result<Table> read_table(const TextFile& file, const IsWanted& is_wanted) {
  std::string_view text = file.text;
  std::string_view separators = "\t;,|\n";
  const auto [first_line, below] = cut(text, '\n');
  const std::size_t quote = first_line.starts_with('"') ? 1 : 0;
  const bool declared =
      first_line.size() > quote + 4 && lower(first_line.substr(quote, 4)) == "sep=";
  if (declared) {
    separators = first_line.substr(quote + 4, 1);
    text = below;
  }
  const Layout layout = choose_layout(text, separators, is_wanted);

  Table table;
  Reader reader(text, declared ? 2 : 1, layout.separator);
  for (std::size_t title = 0; title < layout.titles; ++title) reader.next();
  while (auto record = reader.next()) {
    const std::size_t line = record->line;
    if (table.headings.size() > 1 && record->cells == table.headings) {
      table.warnings.push_back(file.place(line) + ": this row repeats the names, and is skipped");
      continue;
    }
    const auto added = add_record(table, *std::move(record));
    if (!added) return fail(located(file.place(line), added.error()));
  }
  if (table.rows.empty()) {
    return invalid(file.name + ": the table has no rows below the names of its columns");
  }
  if (layout.titles > 0) {
    table.warnings.push_back(file.place(table.heading_line) +
                             ": this line names the columns; what is above it is skipped");
  }
  drop_empty_columns(table);
  warn_of_odd_rows(table, file);
  return table;
}

}  // namespace sheaf
