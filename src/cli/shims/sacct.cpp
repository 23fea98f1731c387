// sacct and sacctmgr.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/posix.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/shims/columns.h"
#include "cli/shims/slurm_words.h"
#include "formats/calendar.h"
#include "formats/values.h"
#include "model/allocation.h"
#include "model/trust.h"

namespace sheaf::cli::shims {
namespace {

using namespace slurm;
using namespace std::chrono_literals;
using Row = const TaskRow&;
using Text = std::string;

constexpr auto kOptions = std::to_array<Option>({{"jobs", 'j', "IDS"},
                                                 {"user", 'u', "USERS"},
                                                 {"allusers", 'a'},
                                                 {"name", 0, "NAMES"},
                                                 {"partition", 'r', "NAMES"},
                                                 {"accounts", 'A', "NAMES"},
                                                 {"state", 's', "STATES"},
                                                 {"starttime", 'S', "TIME"},
                                                 {"endtime", 'E', "TIME"},
                                                 {"clusters", 'M', "NAMES"},
                                                 {"allclusters", 'L'},
                                                 {"allocations", 'X'},
                                                 {"format", 'o', "FIELDS"},
                                                 {"fields", 0, "FIELDS"},
                                                 {"brief", 'b'},
                                                 {"noheader", 'n'},
                                                 {"parsable", 'p'},
                                                 {"parsable2", 'P'},
                                                 {"delimiter", 0, "TEXT"},
                                                 {"array"}});
constexpr auto kManagerOptions = std::to_array<Option>(
    {{"noheader", 'n'}, {"parsable", 'p'}, {"parsable2", 'P'}, {"associations", 's'}});

Text cpu_time(Row row) {
  const Duration time = row.usage.value_or(Usage{}).cpu_time;
  Text whole = long_clock(std::chrono::floor<Seconds>(time));
  if (time == 0s || time >= 1h) return whole;
  return fmt::format("{}.{:03}", whole.substr(3), (time % 1s).count());
}

Text count(std::int64_t number) { return std::to_string(number); }

Text resources(Row row) {
  const Request& request = row.request;
  return fmt::format(
      "billing={0},cpu={0}{1}{2},node={3}", request.cpus(),
      request.gpus > 0 ? fmt::format(",gres/gpu={}", request.gpus * request.nodes) : "",
      request.memory_mib ? ",mem=" + size(*request.memory_mib * request.nodes) : "", request.nodes);
}

// clang-format off
const Fields<TaskRow>& fields() {
  static const Fields<TaskRow> kFields{
    {{0, "jobid", "JobID", -12}, id_of},
    {{0, "jobidraw", "JobIDRaw", -12}, [](Row it) { return std::to_string(raw(it.number)); }},
    {{0, "jobname", "JobName", 10}, [](Row it) { return it.name; }},
    {{0, "user", "User", 9}, [](Row it) { return it.user; }},
    {{0, "uid", "UID", 6}, [](Row it) { return count(it.uid); }},
    {{0, "partition", "Partition", 10}, [](Row it) { return it.queue; }},
    {{0, "account", "Account", 10}, [](Row it) { return it.account; }},
    {{0, "cluster", "Cluster", 10}, [](Row it) { return it.site; }},
    {{0, "qos", "QOS", 10}, [](Row /*it*/) { return Text("normal"); }},
    {{0, "state", "State", 10}, [](Row it) { return Text(state_of(it).name); }},
    {{0, "exitcode", "ExitCode", 8}, [](Row it) { return exit_code_of(it); }},
    {{0, "reason", "Reason", 22}, [](Row it) { return is_waiting(it.state) ? reason_of(it) : "None"; }},
    {{0, "nodelist", "NodeList", 15}, [](Row it) { return nodes_of(it).empty() ? "None assigned" : nodes_of(it); }},
    {{0, "nnodes", "NNodes", 8}, [](Row it) { return count(it.request.nodes); }},
    {{0, "ncpus", "NCPUS", 10}, [](Row it) { return count(it.request.cpus()); }},
    {{0, "alloccpus", "AllocCPUS", 10}, [](Row it) { return count(it.request.cpus()); }},
    {{0, "reqcpus", "ReqCPUS", 8}, [](Row it) { return count(it.request.cpus()); }},
    {{0, "ntasks", "NTasks", 8}, [](Row it) { return count(it.request.ranks); }},
    {{0, "reqmem", "ReqMem", 10}, [](Row it) { return size(it.request.memory_mib.value_or(0) * it.request.nodes); }},
    {{0, "reqtres", "ReqTRES", 10}, resources},
    {{0, "alloctres", "AllocTRES", 10}, [](Row it) { return start_of(it) ? resources(it) : ""; }},
    {{0, "submit", "Submit", 19}, [](Row it) { return date(it.submit_time, ""); }},
    {{0, "start", "Start", 19}, [](Row it) { return date(start_of(it), has_ended(it.state) ? "None" : "Unknown"); }},
    {{0, "end", "End", 19}, [](Row it) { return date(has_ended(it.state) ? it.end_time : std::nullopt, "Unknown"); }},
    {{0, "elapsed", "Elapsed", 10}, [](Row it) { return long_clock(elapsed(it)); }},
    {{0, "elapsedraw", "ElapsedRaw", 10}, [](Row it) { return count(elapsed(it).count()); }},
    {{0, "timelimit", "Timelimit", 10}, [](Row it) { return it.request.time ? long_clock(*it.request.time) : "UNLIMITED"; }},
    {{0, "timelimitraw", "TimelimitRaw", 10}, [](Row it) { return it.request.time ? count((*it.request.time + 59s) / 1min) : "UNLIMITED"; }},
    {{0, "cputime", "CPUTime", 10}, [](Row it) { return long_clock(elapsed(it) * it.request.cpus()); }},
    {{0, "cputimeraw", "CPUTimeRAW", 10}, [](Row it) { return count(elapsed(it).count() * it.request.cpus()); }},
    {{0, "totalcpu", "TotalCPU", 10}, cpu_time},
    {{0, "maxrss", "MaxRSS", 10}, [](Row it) { return it.usage ? count(it.usage->peak_memory_kib) + "K" : ""; }},
    {{0, "comment", "Comment", 14}, [](Row it) { return it.comment; }},
    {{0, "workdir", "WorkDir", 20}, [](Row it) { return it.directory; }},
  };
  return kFields;
}
// clang-format on

SacctStyle style_in(const ParsedWords& words) {
  const bool is_parsable = words.has("parsable") || words.has("parsable2");
  return {!words.has("noheader"), is_parsable ? words.last("delimiter").value_or("|") : "",
          !words.has("parsable2")};
}

// What sbatch would take for a time to come, sacct takes for one that is past.
Result<Instant> past_time(const std::string& text, Instant now) {
  const std::string word = lower(text);
  if (is_one_of(word, "today midnight")) return parse_begin(format_local(now, "%F"), now);
  if (word.starts_with("now-")) {
    const Instant ahead = SHEAF_TRY(parse_begin("now+" + word.substr(4), now));
    return now - (ahead - now);
  }
  const bool is_time_of_day = word.find_first_not_of("0123456789:") == std::string::npos &&
                              word.find(':') != std::string::npos;
  if (!is_time_of_day && word != "now" && word.find('-') == std::string::npos)
    return invalid("Invalid time specification: " + text,
                   "write 2027-01-04T09:00, 09:00, today or now-2days");
  return parse_begin(is_time_of_day ? format_local(now, "%FT") + word : word, now);
}

Result<std::set<std::string>> accounts_of(Client& client) {
  std::set<std::string> accounts;
  for (const AllocationView& it :
       SHEAF_TRY(client.get<std::vector<AllocationView>>("/v1/allocations"))) {
    if (it.is_member) accounts.insert(it.project);
  }
  const Identity me = SHEAF_TRY(client.get<Identity>("/v1/me"));
  accounts.insert(me.groups.begin(), me.groups.end());
  // A program may check the account that sacct has shown it.
  for (Row row : SHEAF_TRY(list_rows(client, {.user = me.name, .since = wall_clock() - 24h}))) {
    if (!row.account.empty()) accounts.insert(row.account);
  }
  return accounts;
}

}  // namespace

Result<int> sacct(const Use& use) {
  const ParsedWords words = SHEAF_TRY(parse_words(kOptions, use.words, Operands::anywhere));
  if (!words.operands.empty()) return invalid("Unknown arguments: " + join(words.operands, " "));
  Cells names = listed(words, words.has("fields") ? "fields" : "format");
  if (words.has("brief")) names.insert(names.begin(), {"jobid", "state", "exitcode"});
  if (names.empty())
    names = {"jobid", "jobname", "partition", "account", "alloccpus", "state", "exitcode"};
  const Layout layout = SHEAF_TRY(read_sacct_names(names, fields().headings()));
  const Cells states = SHEAF_TRY(read_states(listed(words, "state")));
  const Cells job_names = listed(words, "name");
  const Cells queues = listed(words, "partition");
  const Cells accounts = listed(words, "accounts");

  Client client;
  SHEAF_TRY(check_clusters(use, words, client));
  TaskQuery query{.jobs = SHEAF_TRY(read_ids(values_of(words, "jobs"))),
                  .name = the_only(job_names)};
  Cells users = users_in(words, client);
  if (users.empty() && query.jobs.empty() && !words.has("allusers")) users = {client.user_name()};
  query.user = the_only(users);
  const Instant now = wall_clock();
  query.since = SHEAF_TRY(past_time(
      words.last("starttime").value_or(query.jobs.empty() ? "today" : "1971-01-01"), now));
  const Instant until = words.has("endtime")
                            ? SHEAF_TRY(past_time(words.last("endtime").value_or(""), now))
                            : Instant::max();

  std::vector<TaskRow> rows = SHEAF_TRY(list_rows(client, query));
  if (words.has("array")) rows = one_by_one(rows);
  std::vector<Cells> table;
  for (Row it : rows) {
    if (is_among(users, it.user) && is_among(job_names, it.name) && is_among(queues, it.queue) &&
        is_among(accounts, it.account) && is_among(states, state_of(it).name) &&
        it.submit_time <= until) {
      table.push_back(fields().cells(layout, it));
    }
  }
  print_sacct_table(layout, fields().headings(), table, style_in(words));
  return 0;
}

Result<int> sacctmgr(const Use& use) {
  static constexpr auto kHeadings = std::to_array<Heading>(
      {{0, "user", "User", 10}, {0, "account", "Account", 10}, {0, "cluster", "Cluster", 10}});
  const ParsedWords words = SHEAF_TRY(parse_words(kManagerOptions, use.words, Operands::anywhere));
  const Cells& given = words.operands;
  if (given.size() < 2 || !is_one_of(lower(given[0]), "list show") ||
      !is_one_of(lower(given[1]), "user users assoc association associations")) {
    return invalid(in_quotes(join(given, " ")) + " is not supported",
                   "the stand-in has `list user` and `list associations`");
  }
  Client client;
  Cells names{"user", "account"};
  for (const std::string& word : std::span(given).subspan(2)) {
    const auto [key, value] = cut(word, '=');
    if (lower(key) == "format") {
      names = comma_list(value);
    } else if (!is_one_of(lower(word), "where withassoc") &&
               (is_one_of(lower(key), "user users name") ? value : word) != client.user_name()) {
      return invalid(in_quotes(word) + " is not supported", "the stand-in lists your own accounts");
    }
  }
  const Layout layout = SHEAF_TRY(read_sacct_names(names, kHeadings));
  const std::string site = SHEAF_TRY(site_name(client));
  std::vector<Cells> table;
  for (const std::string& account : SHEAF_TRY(accounts_of(client))) {
    const Cells all{client.user_name(), account, site};
    Cells& cells = table.emplace_back();
    for (const Column& column : layout.columns) cells.push_back(all[column.field]);
  }
  print_sacct_table(layout, kHeadings, table, style_in(words));
  return 0;
}

}  // namespace sheaf::cli::shims
