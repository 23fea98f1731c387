#include "reports/sheets.h"

#include <fmt/core.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "model/hours.h"

namespace sheaf::reports {
namespace {

using Cells = std::vector<Cell>;

Cell span_of(std::optional<double> seconds) { return seconds ? Cell(Span{*seconds}) : Cell(); }

std::string span_in_words(Span span) {
  const auto length = std::chrono::round<Duration>(std::chrono::duration<double>(span.seconds));
  return (length < Duration{} ? "-" : "") + sheaf::in_words(std::chrono::abs(length));
}

template <class Number>
Cell percent_of(Number part, Number whole) {
  return whole > 0 ? Cell(Percent{static_cast<double>(part) / static_cast<double>(whole)}) : Cell();
}

template <class Row, class Spell>
Sheet sheet_of(Sheet sheet, const std::vector<Row>& rows, const Spell& spell) {
  for (const Row& row : rows) sheet.rows.push_back(spell(row));
  return sheet;
}

Sheet totals_by(std::string name, std::string title, std::vector<std::string> columns,
                const std::vector<ReportRow>& rows) {
  columns.insert(columns.end(),
                 {"jobs", "failed", "cpu_hours", "used_cpu_hours", "lost_cpu_hours", "gpu_hours",
                  "cost", "mean_wait_s", "available_cpu_hours", "utilisation"});
  return sheet_of(
      {std::move(name), std::move(title), std::move(columns)}, rows, [](const ReportRow& it) {
        Cells cells(it.key.begin(), it.key.end());
        cells.insert(cells.end(),
                     {it.jobs, it.failed, it.cpu_hours, it.used_cpu_hours, it.lost_cpu_hours,
                      it.gpu_hours, it.cost, span_of(it.mean_wait_s), it.available_cpu_hours,
                      it.utilisation ? Cell(Percent{*it.utilisation}) : Cell()});
        return cells;
      });
}

Band sum_of(const std::vector<Band>& bands) {
  Band all;
  for (const Band& band : bands) {
    all.jobs += band.jobs;
    all.parallel_jobs += band.parallel_jobs;
    all.cpu_hours += band.cpu_hours;
  }
  return all;
}

Sheet waits_of(const Report& report) {
  return sheet_of({"waits", "Waits", {"wait", "jobs", "share", "parallel_jobs", "parallel_share"}},
                  report.waits, [all = sum_of(report.waits)](const Band& it) -> Cells {
                    return {it.label, it.jobs, percent_of(it.jobs, all.jobs), it.parallel_jobs,
                            percent_of(it.parallel_jobs, all.parallel_jobs)};
                  });
}

Sheet by_count_and_time(Sheet sheet, const std::vector<Band>& bands) {
  sheet.columns.insert(sheet.columns.end(), {"jobs", "share", "cpu_hours", "cpu_share"});
  return sheet_of(std::move(sheet), bands, [all = sum_of(bands)](const Band& it) -> Cells {
    return {it.label, it.jobs, percent_of(it.jobs, all.jobs), it.cpu_hours,
            percent_of(it.cpu_hours, all.cpu_hours)};
  });
}

std::string csv_field(const std::string& text) {
  std::string field = printable(text);
  if (trim(field).find_first_of("=+-@") == 0) field.insert(0, "'");
  if (field.find_first_of("\",;") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char byte : field) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + "\"";
}

}  // namespace

std::vector<Sheet> sheets_of(const Report& report) {
  const EstimateErrors& errors = report.estimates;
  const MemoryUse& memory = report.memory;
  return {
      totals_by("total", "In all", {}, {{report}}),
      totals_by("use", "By " + join(report.by, " and "), report.by, report.rows),
      totals_by("pools", "Pools", {"pool"}, report.pools),
      sheet_of({"owners",
                "Use against what is owned",
                {"name", "owned_cpu_hours", "cpu_hours", "of_owned", "lent_cpu_hours",
                 "borrowed_cpu_hours"}},
               report.owners,
               [](const OwnerRow& it) -> Cells {
                 return {it.name,           it.owned_cpu_hours,
                         it.cpu_hours,      percent_of(it.cpu_hours, it.owned_cpu_hours),
                         it.lent_cpu_hours, it.borrowed_cpu_hours};
               }),
      totals_by("users", "Top users", {"user"}, report.top_users),
      waits_of(report),
      by_count_and_time({"lengths", "Lengths", {"length"}}, report.lengths),
      {"parallel",
       "Jobs with several CPUs",
       {"jobs", "share", "cpu_hours", "cpu_share"},
       {{report.parallel_jobs, percent_of(report.parallel_jobs, report.jobs),
         report.parallel_cpu_hours, percent_of(report.parallel_cpu_hours, report.cpu_hours)}}},
      sheet_of({"moves",
                "Moved between sites",
                {"home", "site", "jobs", "cpu_hours", "compared", "saved_hours"}},
               report.moves,
               [](const MoveRow& it) -> Cells {
                 return {it.home, it.site, it.jobs, it.cpu_hours, it.compared, it.saved_hours};
               }),
      {"estimates",
       "Errors of start estimates",
       {"jobs", "mean_error_s", "median_absolute_error_s", "p90_absolute_error_s"},
       {{errors.jobs, span_of(errors.mean_error_s), span_of(errors.median_absolute_error_s),
         span_of(errors.p90_absolute_error_s)}}},
      {"memory",
       "Memory",
       {"requested_gib_hours", "used_gib_hours", "share"},
       {{memory.requested_gib_hours, memory.used_gib_hours,
         percent_of(memory.used_gib_hours, memory.requested_gib_hours)}}},
      by_count_and_time({"peaks", "Peak memory, of what was requested", {"used"}}, memory.bands),
      sheet_of({"ledger",
                "Ledger",
                {"lender_site", "lender", "pool", "borrower_site", "borrower", "cpu_hours",
                 "gpu_hours", "cost"}},
               report.ledger, [](const LedgerRow& it) -> Cells {
                 return {it.lender_site, it.lender,    it.pool,      it.borrower_site,
                         it.borrower,    it.cpu_hours, it.gpu_hours, it.cost};
               })};
}

std::string in_words(const Cell& cell) {
  return std::visit(Overloaded{[](std::monostate) -> std::string { return "-"; },
                               [](const std::string& text) { return text.empty() ? "-" : text; },
                               [](std::int64_t count) { return std::to_string(count); },
                               [](double amount) { return amount_in_words(amount); },
                               [](Span it) { return span_in_words(it); },
                               [](Percent it) { return fmt::format("{:.1f}%", 100 * it.part); }},
                    cell);
}

std::string as_csv(const Sheet& sheet) {
  const Overloaded spell{[](std::monostate) { return std::string(); },
                         [](const std::string& text) { return csv_field(text); },
                         [](Percent it) { return fmt::format("{:.6f}", it.part); },
                         [](Span it) { return fmt::format("{:.6f}", it.seconds); },
                         [](double amount) { return fmt::format("{:.6f}", amount); },
                         [](std::int64_t count) { return std::to_string(count); }};
  std::string text = join(sheet.columns, ",") + "\n";
  for (const Cells& row : sheet.rows) {
    std::vector<std::string> fields;
    fields.reserve(row.size());
    for (const Cell& cell : row) fields.push_back(std::visit(spell, cell));
    text.append(join(fields, ",")).append("\n");
  }
  return text;
}

}  // namespace sheaf::reports
