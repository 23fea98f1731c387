// `sheaf report`.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/posix.h"
#include "cli/client.h"
#include "cli/output.h"
#include "formats/calendar.h"
#include "formats/periods.h"
#include "reports/question.h"
#include "reports/sheets.h"
#include "reports/swf.h"

namespace sheaf::cli {
namespace {

using reports::Sheet;

Result<net::Query> query_for(const ParsedWords& words) {
  const Instant now = wall_clock();
  net::Query query{{"utc_offset_s", std::to_string(local_fields(now).tm_gmtoff)}};
  for (const auto& [name, value] : words.options) {
    if (reports::label_called(name) != nullptr) query[std::string(name)] = value;
    if (name == "by") query["by"] += value + ",";
    if (name != "period" && name != "from" && name != "until") continue;
    const auto [from, until] = SHEAF_TRY(parse_period(value, now));
    if (name != "until") query["from"] = to_rfc3339(from);
    if (name == "until" || (name == "period" && until > from)) query["until"] = to_rfc3339(until);
  }
  query.try_emplace("by", "group");
  return query;
}

Result<std::vector<Sheet>> chosen(std::vector<Sheet> all, const std::vector<std::string>& names) {
  std::vector<Sheet> sheets;
  for (const std::string& name : names) {
    const Sheet* sheet = find_named(all, name);
    if (sheet == nullptr) return fail(ErrorCode::usage, "a report has no part " + in_quotes(name));
    sheets.push_back(*sheet);
  }
  return names.empty() ? all : sheets;
}

// For the whole report, which should fit a terminal.
bool is_worth_showing(const Sheet& sheet, std::size_t column) {
  return std::ranges::any_of(sheet.rows, [&](const auto& row) {
    const std::string text = reports::in_words(row[column]);
    return text != "0" && text != "-";
  });
}

void print_sheet(const Sheet& sheet, bool in_brief) {
  std::vector<std::size_t> columns;
  std::vector<std::string> headings;
  for (std::size_t at = 0; at < sheet.columns.size(); ++at) {
    if (in_brief && !is_worth_showing(sheet, at)) continue;
    columns.push_back(at);
    std::string_view name = sheet.columns[at];
    if (name.ends_with("_s")) name.remove_suffix(2);  // Each of its cells has its own unit.
    std::ranges::replace(headings.emplace_back(upper(name)), '_', ' ');
  }
  const auto is_figure = [&](std::size_t at) {
    return !std::holds_alternative<std::string>(sheet.rows.front()[at]);
  };
  if (in_brief && std::ranges::none_of(columns, is_figure)) return;
  Table table(headings);
  for (const auto& row : sheet.rows) {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const std::size_t at : columns) cells.push_back(reports::in_words(row[at]));
    table.add(cells);
  }
  fmt::print("\n{}\n", sheet.title);
  table.print("  ");
}

Result<void> export_swf(Client& client, net::Query query) {
  query.try_emplace("from", to_rfc3339({}));
  query.erase("by");
  const auto sites = SHEAF_TRY(client.get<std::vector<SiteWeather>>("/v1/weather"));
  std::vector<UseRecord> attempts;
  for (bool more = true; more;) {
    UsePage page = SHEAF_TRY(client.get<UsePage>("/v1/report/attempts", query));
    std::ranges::move(page.attempts, std::back_inserter(attempts));
    more = page.next.has_value();
    query["after"] = page.next.value_or("");
  }
  std::int64_t cpus = sites.at(0).cpus;
  for (const UseRecord& attempt : attempts) cpus = std::max<std::int64_t>(cpus, attempt.cpus);
  fmt::print("{}", reports::as_swf(std::move(attempts), sites.at(0).name, cpus));
  return {};
}

Result<Exit> show_report(const ParsedWords& words) {
  const std::vector<std::string>& parts = words.operands;
  const bool csv = words.has("csv");
  if (std::ranges::count(std::array{csv, words.has("json"), words.has("swf")}, true) > 1)
    return fail(ErrorCode::usage, "choose one of --csv, --json and --swf");
  if (csv && parts.size() > 1) return fail(ErrorCode::usage, "a CSV file holds one part");
  SHEAF_TRY(chosen(reports::sheets_of({}), parts));
  Client client;
  const net::Query query = SHEAF_TRY(query_for(words));
  if (words.has("swf")) return export_swf(client, query).map([] { return Exit::success; });

  const auto report =
      SHEAF_TRY(client.get<Report>("/v1/report", query, {.patience = std::nullopt}));
  const auto sheets = SHEAF_TRY(
      chosen(reports::sheets_of(report),
             parts.empty() && (csv || words.has("by")) ? std::vector<std::string>{"use"} : parts));
  if (words.has("json")) {
    print_json(report);
  } else if (csv) {
    fmt::print("{}", reports::as_csv(sheets.front()));
  } else {
    fmt::print("site {}, from {} until {}\n", printable(report.site),
               format_local(report.from, "%F %T"), format_local(report.until, "%F %T"));
    for (const Sheet& sheet : sheets) print_sheet(sheet, sheets.size() > 1 && parts.empty());
    if (report.attempts == 0 && report.cpu_hours == 0) fmt::print("\nNothing ran.\n");
  }
  return Exit::success;
}

}  // namespace

Command report_command() {
  return {
      .name = "report",
      .summary = "add up what was used, by whom and where",
      .forms = {"[OPTIONS] [PART...]"},
      .about =
          "Covers this site's users wherever they ran, and its visitors, by default over 30 days.\n"
          "The parts are total, use, pools, owners, users, waits, lengths, parallel, moves,\n"
          "estimates, memory, peaks and ledger.\n\n"
          "  sheaf report --period 2027-01 --by project,user --csv\n"
          "  sheaf report --from 90d --by week --pool gpu\n"
          "  sheaf report ledger",
      .options = {{"period", 0, "WHEN",
                   "a year, a month or a day, such as 2027-01; or the last 7d"},
                  {"from", 0, "WHEN", "the beginning of such a period, or a time"},
                  {"until", 0, "WHEN", "the end of one, or a time"},
                  {"by", 0, "WORDS", "any of the next eight, and hour, day, week, month or year"},
                  {"user", 'u', "NAME", "only this user's jobs"},
                  {"group", 0, "NAME", "only this group's"},
                  {"project", 0, "NAME", "only this project's"},
                  {"queue", 0, "NAME", "only those in this queue"},
                  {"pool", 0, "NAME", "only those on this pool"},
                  {"owner", 0, "NAME", "only those on this owner's nodes"},
                  {"site", 0, "NAME", "only those that ran at this site"},
                  {"home", 0, "NAME", "only those that came from this site"},
                  {"csv", 0, "", "print one part as CSV, by default `use`"},
                  {"swf", 0, "", "print each attempt in the Standard Workload Format"}},
      .run = show_report};
}

}  // namespace sheaf::cli
