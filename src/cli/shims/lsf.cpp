// bsub, bjobs and bkill.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/posix.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/shims/columns.h"
#include "cli/shims/jobs.h"
#include "formats/dialects.h"
#include "formats/shell_text.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::cli::shims {
namespace {

using Row = const TaskRow&;
using Text = std::string;

constexpr int kRefused = 255;
// How long bjobs remembers a job that has ended.
constexpr std::chrono::hours kCleanPeriod{1};

constexpr auto kListOptions = std::to_array<Option>({{"u", 0, "USER"},
                                                     {"q", 0, "QUEUE"},
                                                     {"J", 0, "NAME"},
                                                     {"o", 0, "FIELDS"},
                                                     {"noheader"},
                                                     {"w"},
                                                     {"a"},
                                                     {"d"},
                                                     {"p"},
                                                     {"r"},
                                                     {"s"}});
constexpr auto kKillOptions = std::to_array<Option>(
    {{"u", 0, "USER"}, {"q", 0, "QUEUE"}, {"J", 0, "NAME"}, {"s", 0, "SIG"}, {"d"}, {"r"}, {"b"}});

Text stat_of(Row row) {
  // In the order of State.
  static constexpr std::array kNames{"PEND",  "PSUSP", "RUN",  "RUN",
                                     "USUSP", "DONE",  "EXIT", "EXIT"};
  return kNames.at(raw(shown_state(row)));
}

Text indexed(const Text& text, const TaskRef& id) {
  return id.task ? fmt::format("{}[{}]", text, *id.task) : text;
}

Text date(std::optional<Instant> time) { return time ? format_local(*time, "%b %e %R") : ""; }

// clang-format off
const Fields<TaskRow>& fields() {
  static const Fields<TaskRow> kFields{
    {{0, "jobid id", "JOBID"}, [](Row it) { return std::to_string(raw(it.id.job)); }},
    {{0, "jobindex", "JOBINDEX"}, [](Row it) { return std::to_string(it.id.task.value_or(0)); }},
    {{0, "user", "USER"}, [](Row it) { return it.user; }},
    {{0, "stat", "STAT"}, stat_of},
    {{0, "queue", "QUEUE"}, [](Row it) { return it.queue; }},
    {{0, "from_host", "FROM_HOST"}, [](Row it) { return it.site; }},
    {{0, "exec_host", "EXEC_HOST"}, [](Row it) { return is_waiting(it.state) ? "" : join(it.nodes, ":"); }},
    {{0, "job_name name", "JOB_NAME"}, [](Row it) { return indexed(it.name, it.id); }},
    {{0, "proj_name project", "PROJ_NAME"}, [](Row it) { return it.account; }},
    {{0, "command cmd", "COMMAND"}, [](Row it) { return join(it.command, " "); }},
    {{0, "submit_time", "SUBMIT_TIME"}, [](Row it) { return date(it.submit_time); }},
    {{0, "start_time", "START_TIME"}, [](Row it) { return is_waiting(it.state) ? "" : date(it.start_time); }},
    {{0, "finish_time", "FINISH_TIME"}, [](Row it) { return date(it.end_time); }},
    {{0, "run_time", "RUN_TIME"}, [](Row it) { return fmt::format("{} second(s)", elapsed(it).count()); }},
    {{0, "slots nalloc_slot", "SLOTS"}, [](Row it) { return std::to_string(it.request.cpus()); }},
    {{0, "exit_code", "EXIT_CODE"}, [](Row it) { return it.exit_code.value_or(0) == 0 ? "" : std::to_string(it.exit_code.value_or(0)); }},
    {{0, "exit_reason", "EXIT_REASON"}, [](Row it) { return has_ended(it.state) ? it.message.value_or("") : ""; }},
    {{0, "pend_reason", "PEND_REASON"}, [](Row it) { return is_waiting(it.state) ? it.message.value_or("") : ""; }},
  };
  return kFields;
}
// clang-format on

// "jobid:8 stat:-5 delimiter=';'", where a minus aligns to the right.
Result<Layout> layout_for(std::string_view format) {
  constexpr std::string_view kDelimiter = "delimiter=";
  const std::size_t at = format.find(kDelimiter);
  std::string delimiter = " ";
  if (at != std::string_view::npos) {
    const std::string_view quoted = trim(format.substr(at + kDelimiter.size()));
    delimiter = quoted.size() > 2 ? quoted.substr(1, quoted.size() - 2) : quoted;
  }
  std::vector<std::string> items;
  for (const std::string_view word : words_in(format.substr(0, at))) {
    const auto [name, width] = cut(word, ':');
    items.push_back(fmt::format("{}:{}{}", name, width.starts_with('-') ? "." : "",
                                width.substr(width.starts_with('-') ? 1 : 0)));
  }
  Layout layout = SHEAF_TRY(read_names(join(items, ","), fields().headings()));
  for (Column& column : layout.columns)
    column.suffix = &column == &layout.columns.back() ? "" : delimiter;
  return layout;
}

void print_usual(const Cells& cells, bool is_wide) {
  static constexpr std::array<std::size_t, 8> kWidths{7, 7, 5, 10, 11, 11, 10, 0};
  std::string line;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    const std::size_t width = kWidths.at(at);
    const bool is_cut = !is_wide && at > 0 && width > 0;
    line +=
        fmt::format("{:{}}{}", printable(cells[at].substr(0, is_cut ? width : std::string::npos)),
                    std::max<std::size_t>(width, 1), width > 0 ? " " : "");
  }
  fmt::print("{}\n", line);
}

// "12", "12[3]" or "12[1-4]". 0 stands for all.
Result<std::vector<TaskRef>> read_ids(const std::vector<std::string>& words) {
  std::vector<TaskRef> ids;
  for (const std::string& word : words) {
    if (word == "0") continue;
    const auto [job, range] = cut(word, '[');
    if (job.size() < word.size() && cut(range, ']').first.empty())
      return invalid(in_quotes(word) + " lacks its index");
    SHEAF_TRY(add_tasks(job, cut(range, ']').first, ids));
  }
  return ids;
}

Result<std::vector<TaskRow>> chosen_rows(Client& client, const ParsedWords& words,
                                         TaskQuery query) {
  query.user = words.last("u").value_or(client.user_name());
  if (query.user == "all") query.user.reset();
  query.name = words.last("J");
  std::vector<TaskRow> rows = SHEAF_TRY(list_rows(client, query));
  const std::vector<std::string> queues = listed(words, "q");
  std::erase_if(rows, [&](Row it) { return !is_among(queues, it.queue); });
  return rows;
}

bool has_directives(const std::string& path) {
  return read_file(path, kMaxScriptBytes).value_or("").find("#BSUB") != std::string::npos;
}

}  // namespace

Result<int> bsub(const Use& use) {
  ParsedWords words = SHEAF_TRY(lsf_rules().parse(use.words));
  words.after_dashes = false;
  if (!words.operands.empty() && !has_directives(words.operands.front())) {
    // A lone word is shell text. Of several, those with spaces were quoted for the command.
    std::vector<std::string> command = std::exchange(words.operands, {});
    const std::string name = job_name_for(command.front());
    for (std::string& word : command) {
      if (command.size() > 1 && word.find_first_of(" \t") != std::string::npos)
        word = shell_quoted(word);
    }
    words.options.insert(words.options.begin(),
                         {{"J", name.substr(0, name.find('['))}, {"wrap", join(command, " ")}});
  }
  Client client;
  const Submitted submitted = SHEAF_TRY(submit(client, use, Dialect::lsf, words));
  fmt::print("Job <{}> is submitted to {}queue <{}>.\n", submitted.job.id.text(),
             submitted.named_queue ? "" : "default ", submitted.job.queue);
  return status_of(client, submitted);
}

Result<int> bjobs(const Use& use) {
  const ParsedWords words =
      SHEAF_TRY(parse_dashed_words(kListOptions, use.words, Operands::anywhere));
  const Layout layout = SHEAF_TRY(layout_for(
      words.last("o").value_or("jobid user stat queue from_host exec_host job_name submit_time")));
  TaskQuery query{SHEAF_TRY(read_ids(words.operands))};
  if (words.has("a") || words.has("d")) query.since = wall_clock() - kCleanPeriod;
  if (!query.jobs.empty()) query.since = Instant{};
  Client client;
  std::vector<TaskRow> rows = one_by_one(SHEAF_TRY(chosen_rows(client, words, query)));
  int status = 0;
  for (const TaskRef& id : query.jobs) {
    if (std::ranges::any_of(rows, [&](Row it) { return it.id.job == id.job; })) continue;
    fmt::print(stderr, "Job <{}> is not found\n", indexed(std::to_string(raw(id.job)), id));
    status = kRefused;
  }
  const bool is_narrowed = words.has("d") || words.has("p") || words.has("r") || words.has("s");
  std::erase_if(rows, [&](Row it) {
    const State state = shown_state(it);
    if (state == State::held && words.has("s")) return false;
    return is_narrowed && !words.has(has_ended(state)          ? "d"
                                     : is_waiting(state)       ? "p"
                                     : state == State::running ? "r"
                                                               : "s");
  });
  if (rows.empty()) {
    if (query.jobs.empty())
      fmt::print(stderr, "No {}job found\n", words.has("a") ? "" : "unfinished ");
    return status;
  }
  const auto print = [&](Cells cells) {
    if (words.has("o") || words.has("w")) std::ranges::replace(cells, "", "-");
    words.has("o") ? print_line(layout, cells) : print_usual(cells, words.has("w"));
  };
  if (!words.has("noheader")) print(titles_of(layout, fields().headings()));
  for (Row row : rows) print(fields().cells(layout, row));
  return status;
}

Result<int> bkill(const Use& use) {
  const ParsedWords words =
      SHEAF_TRY(parse_dashed_words(kKillOptions, use.words, Operands::anywhere));
  if (words.operands.empty() && !words.has("J"))
    return invalid("it needs the ids of jobs, or 0 for all");
  const bool has_ids =
      std::ranges::any_of(words.operands, [](const std::string& it) { return it != "0"; });
  if (has_ids && (words.has("J") || words.has("q") || words.has("u")))
    return invalid("-J, -q and -u are not supported together with ids");
  ControlOptions options{.force = words.has("r")};
  options.signal.number = SHEAF_TRY(parse_signal(words.last("s").value_or("KILL")));
  const Action action = options.signal.number == SIGKILL ? Action::cancel : Action::signal;
  Client client;
  std::vector<TaskRef> ids = SHEAF_TRY(read_ids(words.operands));
  if (ids.empty()) {
    for (Row row : SHEAF_TRY(chosen_rows(client, words, {}))) {
      if (ids.empty() || ids.back().job != row.id.job) ids.push_back({row.id.job});
    }
    if (ids.empty()) return invalid("No unfinished job found");
    std::ranges::reverse(ids);
  }
  int status = 0;
  for (const TaskRef& id : ids) {
    const Result<ControlReceipt> receipt = act(client, action, id, options);
    const std::string name = indexed(std::to_string(raw(id.job)), id);
    if (receipt) {
      fmt::print("Job <{}> is being {}\n", name,
                 action == Action::cancel ? "terminated" : "signaled");
      continue;
    }
    const Error& error = receipt.error();
    if (error.code == ErrorCode::unreachable) return fail(error);
    fmt::print(stderr, "Job <{}>: {}\n", name,
               error.code == ErrorCode::not_found ? "No matching job found"
               : error.code == ErrorCode::conflict && action == Action::cancel
                   ? "Job has already finished"
                   : printable(error.message));
    status = kRefused;
  }
  return status;
}

}  // namespace sheaf::cli::shims
