// squeue.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/node_names.h"
#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/shims/columns.h"
#include "cli/shims/slurm_words.h"
#include "formats/values.h"

namespace sheaf::cli::shims {
namespace {

using namespace slurm;
using Row = const TaskRow&;
using Text = std::string;

constexpr auto kOptions = std::to_array<Option>({{"jobs", 'j', "IDS"},
                                                 {"user", 'u', "USERS"},
                                                 {"me"},
                                                 {"name", 'n', "NAMES"},
                                                 {"partition", 'p', "NAMES"},
                                                 {"account", 'A', "NAMES"},
                                                 {"states", 't', "STATES"},
                                                 {"nodelist", 'w', "NODES"},
                                                 {"clusters", 'M', "NAMES"},
                                                 {"format", 'o', "FORMAT"},
                                                 {"Format", 'O', "FORMAT"},
                                                 {"sort", 'S', "FIELDS"},
                                                 {"noheader", 'h'},
                                                 {"long", 'l'},
                                                 {"array", 'r'},
                                                 {"all", 'a'},
                                                 {"only-job-state"}});

constexpr std::string_view kUsual = "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
constexpr std::string_view kLong = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";

Text place_or_reason(Row row) {
  const bool has_reason = is_waiting(row.state) || row.state == State::failed;
  return has_reason ? "(" + reason_of(row) + ")" : nodes_of(row);
}

Text time_left(Row row) {
  if (!row.request.time) return "UNLIMITED";
  return short_clock(std::max(*row.request.time - elapsed(row), Seconds{}));
}

// clang-format off
const Fields<TaskRow>& fields() {
  static const Fields<TaskRow> kFields{
    {{'i', "jobarrayid", "JOBID"}, id_of},
    {{'A', "jobid", "JOBID"}, [](Row it) { return std::to_string(raw(it.number)); }},
    {{'F', "arrayjobid", "ARRAY_JOB_ID"}, [](Row it) { return std::to_string(raw(it.id.job)); }},
    {{'K', "arraytaskid", "ARRAY_TASK_ID"}, indices_of},
    {{'j', "name", "NAME"}, [](Row it) { return it.name; }},
    {{'u', "username", "USER"}, [](Row it) { return it.user; }},
    {{'U', "userid", "UID"}, [](Row it) { return std::to_string(it.uid); }},
    {{'P', "partition", "PARTITION"}, [](Row it) { return it.queue; }},
    {{'a', "account", "ACCOUNT"}, [](Row it) { return or_null(it.account); }},
    {{'T', "state", "STATE"}, [](Row it) { return Text(state_of(it).name); }},
    {{'t', "statecompact", "ST"}, [](Row it) { return Text(state_of(it).code); }},
    {{'r', "reason", "REASON"}, [](Row it) { return reason_of(it); }},
    {{'R', "reasonlist", "NODELIST(REASON)"}, place_or_reason},
    {{'N', "nodelist", "NODELIST"}, [](Row it) { return nodes_of(it); }},
    {{'B', "batchhost", "EXEC_HOST"}, [](Row it) { return nodes_of(it).empty() ? "n/a" : it.nodes.front(); }},
    {{'M', "timeused", "TIME", 0, true}, [](Row it) { return short_clock(elapsed(it)); }},
    {{'l', "timelimit", "TIME_LIMIT", 0, true}, [](Row it) { return it.request.time ? short_clock(*it.request.time) : "UNLIMITED"; }},
    {{'L', "timeleft", "TIME_LEFT", 0, true}, time_left},
    {{'V', "submittime", "SUBMIT_TIME"}, [](Row it) { return date(it.submit_time, ""); }},
    {{'S', "starttime", "START_TIME"}, [](Row it) { return date(start_of(it), "N/A"); }},
    {{'e', "endtime", "END_TIME"}, [](Row it) { return date(end_of(it), is_active(it.state) ? "NONE" : "N/A"); }},
    {{'D', "numnodes", "NODES"}, [](Row it) { return std::to_string(it.request.nodes); }},
    {{'C', "numcpus", "CPUS"}, [](Row it) { return std::to_string(it.request.cpus()); }},
    {{'c', "mincpus", "MIN_CPUS"}, [](Row it) { return std::to_string(it.request.cpus_per_rank); }},
    {{0, "numtasks", "TASKS"}, [](Row it) { return std::to_string(it.request.ranks); }},
    {{'m', "minmemory", "MIN_MEMORY"}, [](Row it) { return size(it.request.memory_mib.value_or(0)); }},
    {{'b', "tres-per-node gres", "TRES_PER_NODE"}, [](Row it) { return it.request.gpus > 0 ? fmt::format("gres:gpu:{}", it.request.gpus) : "N/A"; }},
    {{'E', "dependency", "DEPENDENCY"}, dependencies_of},
    {{'v', "reservation", "RESERVATION"}, [](Row it) { return or_null(it.reservation.value_or("")); }},
    {{'q', "qos", "QOS"}, [](Row /*it*/) { return Text("normal"); }},
    {{'k', "comment", "COMMENT"}, [](Row it) { return or_null(it.comment); }},
    {{'Z', "workdir", "WORK_DIR"}, [](Row it) { return it.directory; }},
    {{'o', "command", "COMMAND"}, [](Row it) { return or_null(join(it.command, " ")); }},
    {{0, "exit_code", "EXIT_CODE"}, [](Row it) { return exit_code_of(it); }},
  };
  return kFields;
}
// clang-format on

Result<Layout> layout_for(const ParsedWords& words) {
  if (const auto names = words.last("Format")) return read_names(*names, fields().headings());
  std::string format = environment_variable("SQUEUE_FORMAT");
  if (format.empty() || words.has("long")) format = words.has("long") ? kLong : kUsual;
  return read_letters(words.last("format").value_or(format), fields().headings());
}

Result<void> sort(std::vector<TaskRow>& rows, const std::vector<std::string>& keys) {
  std::ranges::stable_sort(rows, {}, [](Row it) {
    return std::tuple(std::string_view(it.queue), state_of(it).code, it.state == State::held);
  });
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    const std::string letter = key->substr(key->find_first_of("+-") == 0 ? 1 : 0);
    const Layout column = SHEAF_TRY(read_letters("%" + letter, fields().headings()));
    const bool is_number = is_one_of(letter, "A F K U M l L D C c");
    const auto is_before = [&](Row one, Row other) {
      if (letter == "i") return one.id < other.id;
      const Text first = fields().cells(column, one).front();
      const Text second = fields().cells(column, other).front();
      return is_number && first.size() != second.size() ? first.size() < second.size()
                                                        : first < second;
    };
    std::ranges::stable_sort(rows, [&](Row one, Row other) {
      return key->starts_with('-') ? is_before(other, one) : is_before(one, other);
    });
  }
  return {};
}

}  // namespace

Result<int> squeue(const Use& use) {
  const ParsedWords words = SHEAF_TRY(parse_words(kOptions, use.words, Operands::anywhere));
  if (!words.operands.empty()) return invalid("Unrecognized option: " + words.operands.front());
  const Layout layout = SHEAF_TRY(layout_for(words));
  const std::vector<std::string> states = SHEAF_TRY(read_states(listed(words, "states")));
  const std::vector<std::string> nodes =
      words.has("nodelist") ? SHEAF_TRY(parse_node_list(words.last("nodelist").value_or("")))
                            : Cells();
  Client client;
  SHEAF_TRY(check_clusters(use, words, client));
  const std::vector<std::string> users = users_in(words, client);
  const std::vector<std::string> names = listed(words, "name");
  const std::vector<std::string> queues = listed(words, "partition");
  const std::vector<std::string> accounts = listed(words, "account");
  TaskQuery query{SHEAF_TRY(read_ids(values_of(words, "jobs"))), the_only(users), the_only(names)};
  if (!states.empty()) query.since = query.jobs.empty() ? wall_clock() - kMinJobAge : Instant{};
  std::vector<TaskRow> rows = SHEAF_TRY(list_rows(client, query));
  if (rows.empty() && query.jobs.size() == 1 && !client.get<JobDetail>(job_path(query.jobs[0]))) {
    fmt::print(stderr, "slurm_load_jobs error: Invalid job id specified\n");
    return 1;
  }
  std::erase_if(rows, [&](Row it) {
    const auto is_wanted = [&](const std::string& node) { return is_among(nodes, node); };
    return !is_among(users, it.user) || !is_among(names, it.name) || !is_among(queues, it.queue) ||
           !is_among(accounts, it.account) || !is_among(states, state_of(it).name) ||
           (!nodes.empty() && (is_waiting(it.state) || std::ranges::none_of(it.nodes, is_wanted)));
  });
  if (words.has("array")) rows = one_by_one(rows);
  SHEAF_TRY(sort(rows, listed(words, "sort")));
  if (!words.has("noheader")) {
    if (words.has("long")) fmt::print("{}\n", format_local(wall_clock(), "%a %b %d %T %Y"));
    print_titles(layout, fields().headings());
  }
  for (Row row : rows) print_line(layout, fields().cells(layout, row));
  return 0;
}

}  // namespace sheaf::cli::shims
