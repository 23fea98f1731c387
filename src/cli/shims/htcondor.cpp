// condor_submit, condor_q and condor_rm.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/posix.h"
#include "base/text.h"
#include "classad/ad.h"
#include "classad/evaluate.h"
#include "classad/expr.h"
#include "classad/value.h"
#include "cli/output.h"
#include "cli/shims/jobs.h"
#include "formats/paths.h"
#include "formats/rulebook.h"
#include "formats/values.h"

namespace sheaf::cli::shims {
namespace {

using classad::Value;
using Words = std::vector<std::string>;

constexpr auto kSubmitOptions = std::to_array<Option>({{"terse"}, {"batch-name", 0, "NAME"}});
constexpr auto kListOptions = std::to_array<Option>({{"constraint", 0, "EXPR"},
                                                     {"const", 0, "EXPR"},
                                                     {"allusers"},
                                                     {"all"},
                                                     {"nobatch"},
                                                     {"long"},
                                                     {"l"},
                                                     {"idle"},
                                                     {"run"},
                                                     {"hold"},
                                                     {"held"}});
constexpr auto kRemoveOptions =
    std::to_array<Option>({{"constraint", 0, "EXPR"}, {"const", 0, "EXPR"}, {"all"}, {"forcex"}});

// As JobStatus counts them, from 1.
constexpr std::string_view kLetters = "IRXCH>S";

std::size_t status_number(const JobView& job) {
  static constexpr std::string_view kByState = "IHRRSCCX";  // In the order of State.
  return kLetters.find(kByState.at(raw(shown_state(job)))) + 1;
}

std::string id_of(const TaskRef& id) {
  return fmt::format("{}.{}", raw(id.job), id.task.value_or(0));
}

classad::Ad ad_of(const TaskRow& row) {
  classad::Ad ad;
  const auto number = [&](const char* name, auto value) {
    ad.set(name, Value::integer(static_cast<std::int64_t>(value)));
  };
  const auto text = [&](const char* name, const std::string& value) {
    ad.set(name, Value::string(value));
  };
  const auto time = [&](const char* name, Instant value) {
    number(name, std::chrono::floor<Seconds>(value).time_since_epoch().count());
  };
  number("ClusterId", raw(row.id.job));
  number("ProcId", row.id.task.value_or(0));
  number("JobStatus", status_number(row));
  number("NumJobStarts", row.attempts);
  number("RequestCpus", row.request.cpus());
  number("RequestGpus", row.request.gpus);
  if (row.request.memory_mib) number("RequestMemory", *row.request.memory_mib);
  if (has_ended(row.state) && row.exit_code) number("ExitCode", *row.exit_code);
  text("Owner", row.user);
  text("JobBatchName", row.name);
  text("Iwd", row.directory);
  if (!row.command.empty()) {
    text("Cmd", row.command.front());
    text("Args", join(std::span(row.command).subspan(1), " "));
  }
  if (is_active(row.state) && !row.nodes.empty()) text("RemoteHost", row.nodes.front());
  if (row.state == State::held) text("HoldReason", row.message.value_or(""));
  time("QDate", row.submit_time);
  if (row.start_time && !is_waiting(row.state)) time("JobStartDate", *row.start_time);
  for (const auto& [name, value] : row.request.attributes) {
    if (const auto expr = classad::parse(value); expr && ad.find(name) == nullptr)
      ad.set(name, *expr);
  }
  return ad;
}

// "12", "12.3" or a user.
struct Choice {
  std::optional<JobId> job;
  std::optional<TaskIndex> task;
  std::string user;

  explicit Choice(const std::string& word) {
    const auto [cluster, process] = cut(word, '.');
    if (const auto number = parse_integer<std::uint64_t>(cluster)) job = JobId{*number};
    if (job) task = parse_integer<TaskIndex>(process);
    if (!task && cluster.size() < word.size()) job.reset();
    if (!job) user = word;
  }

  [[nodiscard]] bool has(const TaskRow& row) const {
    return job ? job == row.id.job && (!task || task == row.id.task.value_or(0)) : user == row.user;
  }
};

Result<std::vector<TaskRow>> chosen_rows(Client& client, const ParsedWords& words,
                                         bool of_all_users) {
  const std::vector<Choice> choices(words.operands.begin(), words.operands.end());
  TaskQuery query;
  if (choices.empty() && !of_all_users) query.user = client.user_name();
  if (std::ranges::all_of(choices, [](const Choice& it) { return it.job.has_value(); })) {
    for (const Choice& choice : choices) query.jobs.push_back({choice.job.value_or(JobId{})});
    // A program that follows its own jobs has to see them end.
    if (!choices.empty()) query.since = Instant{};
  }
  std::vector<TaskRow> rows = one_by_one(SHEAF_TRY(list_rows(client, query)));
  std::erase_if(rows, [&](const TaskRow& row) {
    return !choices.empty() &&
           std::ranges::none_of(choices, [&](const Choice& it) { return it.has(row); });
  });
  for (const auto& [name, value] : words.options) {
    const std::string condition = name.starts_with("const")      ? value
                                  : name == "idle"               ? "JobStatus == 1"
                                  : name == "run"                ? "JobStatus == 2"
                                  : is_one_of(name, "hold held") ? "JobStatus == 5"
                                                                 : "";
    if (condition.empty() && !name.starts_with("const")) continue;
    const classad::Expr expr = SHEAF_TRY(classad::parse(condition));
    std::erase_if(rows, [&](const TaskRow& row) {
      return !classad::evaluate(expr, ad_of(row), {}, wall_clock()).is_true();
    });
  }
  return rows;
}

// -af:FLAGS and the expressions after it.
struct Autoformat {
  std::string flags;
  Words columns;

  [[nodiscard]] bool has(char flag) const { return flags.find(flag) != std::string::npos; }
};

Result<Autoformat> take_autoformat(Words& words) {
  const auto start = std::ranges::find_if(words, [](const std::string& it) {
    return is_one_of(cut(it, ':').first, "-af -autoformat");
  });
  if (start == words.end()) return Autoformat{};
  const auto end = std::find_if(start + 1, words.end(),
                                [](const std::string& it) { return it.starts_with('-'); });
  Autoformat format{std::string(cut(*start, ':').second), Words(start + 1, end)};
  if (format.columns.empty() || format.flags.find_first_not_of("jrVhlt,n") != std::string::npos)
    return invalid(in_quotes(*start) + " is not supported",
                   "it takes the flags jrVhlt,n and then attributes");
  words.erase(start, end);
  return format;
}

Result<void> print_formatted(const std::vector<TaskRow>& rows, const Autoformat& format) {
  std::vector<Words> lines(format.has('h') ? 1 : 0);
  if (format.has('h') && format.has('j')) lines.front().emplace_back(" ID");
  std::vector<classad::Expr> exprs;
  for (const std::string& column : format.columns) {
    exprs.push_back(SHEAF_TRY(classad::parse(column)));
    if (format.has('h')) lines.front().push_back(column);
  }
  for (const TaskRow& row : rows) {
    Words& line = lines.emplace_back(format.has('j') ? 1 : 0, id_of(row.id));
    const classad::Ad ad = ad_of(row);
    for (std::size_t at = 0; at < exprs.size(); ++at) {
      const Value value = classad::evaluate(exprs[at], ad, {}, wall_clock());
      const bool is_bare = value.if_string() != nullptr && !format.has('r') && !format.has('V');
      line.push_back((format.has('l') ? format.columns[at] + " = " : "") +
                     printable(is_bare ? *value.if_string() : classad::Expr(value).text()));
    }
  }
  std::map<std::size_t, std::size_t> widths;
  for (const Words& line : lines) {
    for (std::size_t at = 0; format.has('h') && at < line.size(); ++at)
      widths[at] = std::max(widths[at], line[at].size());
  }
  const std::string gap = std::string(format.has(',') ? "," : "") + (format.has('t')   ? "\t"
                                                                     : format.has('n') ? "\n"
                                                                                       : " ");
  for (Words& line : lines) {
    for (const auto& [at, width] : widths) line[at].resize(width, ' ');
    fmt::print("{}\n", join(line, gap));
  }
  return {};
}

void print_table(const std::vector<TaskRow>& rows, const std::string& site) {
  fmt::print(
      "\n\n-- Schedd: {} @ {}\n ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD\n",
      site, format_local(wall_clock(), "%m/%d/%y %T"));
  std::map<char, int> counts;
  for (const TaskRow& row : rows) {
    const char letter = kLetters.at(status_number(row) - 1);
    const std::chrono::hours day(24);
    ++counts[letter];
    fmt::print("{:4}.{:<3} {:14.14} {:>2}/{:2} {} {:3}+{} {}  0    0.0 {}\n", raw(row.id.job),
               row.id.task.value_or(0), row.user, format_local(row.submit_time, "%-m"),
               format_local(row.submit_time, "%-d"), format_local(row.submit_time, "%R"),
               elapsed(row) / day, in_hours(elapsed(row) % day), letter,
               printable(base_name(row.command.empty() ? row.name : row.command.front())));
  }
  fmt::print(
      "\nTotal for query: {} jobs; {} completed, {} removed, {} idle, {} running, {} held, {} "
      "suspended\n\n",
      rows.size(), counts['C'], counts['X'], counts['I'], counts['R'], counts['H'], counts['S']);
}

// Gives whether there was anything to remove.
Result<bool> remove(Client& client, const ParsedWords& words) {
  std::vector<TaskRef> ids;
  const bool takes_whole_jobs = !words.has("constraint") && !words.has("const") &&
                                (words.operands.empty() || !Choice(words.operands.front()).task);
  for (const TaskRow& row : SHEAF_TRY(chosen_rows(client, words, false))) {
    const TaskRef id = takes_whole_jobs ? TaskRef{row.id.job} : row.id;
    if (!has_ended(row.state) && (ids.empty() || ids.back() != id)) ids.push_back(id);
  }
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    const auto receipt = act(client, Action::cancel, *id, {.force = words.has("forcex")});
    if (!receipt && receipt.error().code != ErrorCode::conflict) return fail(receipt.error());
  }
  return !ids.empty();
}

}  // namespace

Result<int> condor_submit(const Use& use) {
  const ParsedWords given =
      SHEAF_TRY(parse_dashed_words(kSubmitOptions, use.words, Operands::anywhere));
  ParsedWords words{.operands = given.operands};
  // NAME=value may stand before the file too.
  const auto is_file = [](const std::string& it) { return it.find('=') == std::string::npos; };
  if (std::ranges::none_of(words.operands, is_file)) words.operands.emplace_back("-");
  std::ranges::stable_partition(words.operands, is_file);
  if (const auto name = given.last("batch-name")) words.options.push_back({"job-name", *name});
  Client client;
  const JobDetail job = SHEAF_TRY(submit(client, use, Dialect::htcondor, words)).job;
  const std::int64_t count = job.tasks ? job.tasks->total : 1;
  if (given.has("terse")) {
    fmt::print("{0}.0 - {0}.{1}\n", job.id.text(), count - 1);
  } else {
    fmt::print("Submitting job(s){}\n{} job(s) submitted to cluster {}.\n",
               std::string(std::min<std::size_t>(count, 1000), '.'), count, job.id.text());
  }
  return 0;
}

Result<int> condor_q(const Use& use) {
  Words rest(use.words.begin(), use.words.end());
  const Autoformat format = SHEAF_TRY(take_autoformat(rest));
  const ParsedWords words = SHEAF_TRY(parse_dashed_words(kListOptions, rest, Operands::anywhere));
  Client client;
  const std::vector<TaskRow> rows =
      SHEAF_TRY(chosen_rows(client, words, words.has("allusers") || words.has("all")));
  if (!format.columns.empty()) {
    SHEAF_TRY(print_formatted(rows, format));
  } else if (words.has("long") || words.has("l")) {
    for (const TaskRow& row : rows) {
      const classad::Ad ad = ad_of(row);
      for (const auto& [name, expr] : ad.attributes())
        fmt::print("{} = {}\n", name, printable(expr.text()));
      fmt::print("\n");
    }
  } else {
    print_table(rows, SHEAF_TRY(site_name(client)));
  }
  return 0;
}

Result<int> condor_rm(const Use& use) {
  const ParsedWords words =
      SHEAF_TRY(parse_dashed_words(kRemoveOptions, use.words, Operands::anywhere));
  Client client;
  if (words.operands.empty()) {
    const bool is_constrained = words.has("constraint") || words.has("const");
    if (!words.has("all") && !is_constrained) return invalid("You did not specify any jobs");
    const bool has_found = SHEAF_TRY(remove(client, words));
    if (!has_found) return invalid("Couldn't find/remove any jobs");
    fmt::print("All jobs {}have been marked for removal\n",
               is_constrained ? "matching constraint " : "");
    return 0;
  }
  int status = 0;
  for (const std::string& word : words.operands) {
    const Choice choice(word);
    const bool has_found = SHEAF_TRY(remove(client, {words.options, {word}}));
    const std::string all = choice.job ? "in cluster " + printable(word)
                                       : fmt::format("of user \"{}\"", printable(word));
    if (has_found) {
      fmt::print("{} marked for removal\n",
                 choice.task ? "Job " + word : "All jobs " + all + " have been");
    } else {
      fmt::print(
          stderr, "\n{}\n",
          choice.task ? "Job " + word + " not found" : "Couldn't find/remove all jobs " + all);
      status = 1;
    }
  }
  return status;
}

}  // namespace sheaf::cli::shims
