// scontrol.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/enum.h"
#include "base/node_names.h"
#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/shims/partitions.h"
#include "cli/shims/slurm_words.h"
#include "formats/values.h"
#include "model/limits.h"

namespace sheaf::cli::shims {
namespace {

using namespace slurm;
using Words = std::span<const std::string>;
using Lines = std::vector<std::string>;

constexpr auto kOptions = std::to_array<Option>(
    {{"oneliner", 'o'}, {"all", 'a'}, {"details", 'd'}, {"clusters", 'M', "NAME"}});

std::string limit(std::optional<Seconds> time, const char* otherwise) {
  return time ? long_clock(*time) : otherwise;
}

std::string limit(std::optional<std::int64_t> most) {
  return most ? std::to_string(*most) : "UNLIMITED";
}

class Controller {
 public:
  explicit Controller(const ParsedWords& words) : words_(words) {}

  Result<int> run(const Use& use) {
    SHEAF_TRY(check_clusters(use, words_, client_));
    const Words given = words_.operands;
    const std::string verb = given.empty() ? "" : lower(given.front());
    const Words rest = given.subspan(given.empty() ? 0 : 1);
    if (verb == "show" && !rest.empty()) return show(lower(rest.front()), rest.subspan(1));
    if (verb == "update") return update(rest);
    if (verb == "ping") {
      fmt::print("Slurmctld(primary) at {} is UP\n", SHEAF_TRY(site_name(client_)));
      return 0;
    }
    if (!is_one_of(verb, "hold uhold release suspend resume requeue")) return unsupported();
    return control(named<Action>(verb).value_or(Action::hold), {rest.begin(), rest.end()}, {});
  }

 private:
  [[nodiscard]] tl::unexpected<Error> unsupported() const {
    return invalid(
        in_quotes(join(words_.operands, " ")) + " is not supported",
        "the stand-in has show, update, hold, release, suspend, resume, requeue and ping");
  }

  Result<int> control(Action action, const Lines& ids, const ControlOptions& options) {
    if (ids.empty()) return invalid("too few arguments: it needs a job id");
    int status = 0;
    for (const TaskRef& id : SHEAF_TRY(read_job_ids(ids))) {
      const Result<ControlReceipt> receipt = act(client_, action, id, options);
      if (receipt) continue;
      const Error& error = receipt.error();
      if (error.code == ErrorCode::unreachable) return fail(error);
      fmt::print(stderr, "{} for job {}\n",
                 error.code == ErrorCode::not_found ? "Invalid job id specified"
                                                    : printable(error.message),
                 id.text());
      status = 1;
    }
    return status;
  }

  Result<int> update(Words settings) {
    static const std::map<std::string, std::string_view> kNames{{"timelimit", "time"},
                                                                {"jobname", "job-name"},
                                                                {"name", "job-name"},
                                                                {"partition", "queue"},
                                                                {"starttime", "begin"},
                                                                {"minmemorynode", "mem"},
                                                                {"arraytaskthrottle", "throttle"},
                                                                {"cpuspertask", "cpus-per-task"},
                                                                {"numtasks", "ntasks"}};
    Lines ids;
    ParsedWords changes;
    for (const std::string& setting : settings) {
      const auto [key, value] = cut(setting, '=');
      if (is_one_of(lower(key), "jobid job")) {
        ids.emplace_back(value);
      } else if (const auto name = kNames.find(lower(key)); name != kNames.end()) {
        changes.options.push_back({name->second, std::string(value)});
      } else {
        return invalid(fmt::format("updating {} is not supported", in_quotes(key)),
                       "the manual's page on stand-ins lists what can be updated");
      }
    }
    return control(Action::update, ids,
                   {.amendment = SHEAF_TRY(read_amendment(changes, wall_clock()))});
  }

  Result<int> show(const std::string& what, Words rest) {
    const auto [kind, glued] = cut(what, '=');
    const std::string name = rest.empty() ? std::string(glued) : rest.front();
    if (is_one_of(kind, "job jobs jobid")) return show_jobs(name);
    if (is_one_of(kind, "partition partitions part")) return show_partitions(name);
    if (is_one_of(kind, "node nodes")) return show_nodes(name);
    if (is_one_of(kind, "config conf")) return show_config();
    if (!is_one_of(kind, "hostname hostnames hostlist")) return unsupported();
    const Lines hosts = SHEAF_TRY(
        parse_node_list(name.empty() ? environment_variable("SLURM_JOB_NODELIST") : name));
    fmt::print("{}\n", kind == "hostlist" ? host_list(hosts) : join(hosts, "\n"));
    return 0;
  }

  void print(Lines lines) const {
    for (std::string& line : lines) line = printable(line);
    const bool is_one_line = words_.has("oneliner");
    fmt::print("{}\n{}", join(lines, is_one_line ? " " : "\n   "), is_one_line ? "" : "\n");
  }

  Result<int> show_jobs(const std::string& ids) {
    const TaskQuery query{.jobs = SHEAF_TRY(read_ids(Lines(ids.empty() ? 0 : 1, ids))),
                          .since = ids.empty() ? wall_clock() - kMinJobAge : Instant{}};
    const std::vector<TaskRow> rows = SHEAF_TRY(list_rows(client_, query));
    if (rows.empty() && !ids.empty()) {
      fmt::print(stderr, "slurm_load_jobs error: Invalid job id specified\n");
      return 1;
    }
    if (rows.empty()) fmt::print("No jobs in the system\n");
    for (const TaskRow& row : rows) print(lines_of(row));
    return 0;
  }

  Lines lines_of(const TaskRow& row) {
    const Request& request = row.request;
    const std::string array =
        row.id.task ? fmt::format(" ArrayJobId={} ArrayTaskId={}", raw(row.id.job), indices_of(row))
                    : "";
    Lines lines{
        fmt::format("JobId={}{} JobName={}", raw(row.number), array, row.name),
        fmt::format("UserId={}({}) Account={}", row.user, row.uid, or_null(row.account)),
        fmt::format("JobState={} Reason={} Dependency={}", state_of(row).name, reason_of(row),
                    dependencies_of(row)),
        fmt::format("Requeue={:d} Restarts={} BatchFlag={:d} ExitCode={}", row.requeue,
                    std::max<std::int64_t>(row.attempts - (is_waiting(row.state) ? 0 : 1), 0),
                    !request.interactive, exit_code_of(row)),
        fmt::format("RunTime={} TimeLimit={}", long_clock(elapsed(row)),
                    limit(request.time, "UNLIMITED")),
        fmt::format("SubmitTime={} StartTime={} EndTime={}", date(row.submit_time, ""),
                    date(start_of(row), "Unknown"), date(end_of(row), "Unknown")),
        fmt::format("Partition={} NodeList={}", row.queue, or_null(nodes_of(row))),
        fmt::format("NumNodes={} NumCPUs={} NumTasks={} CPUs/Task={}", request.nodes,
                    request.cpus(), request.ranks, request.cpus_per_rank),
        "MinMemoryNode=" + size(request.memory_mib.value_or(0)),
        "Command=" + or_null(join(row.command, " ")),
        "WorkDir=" + row.directory};
    if (!row.comment.empty()) lines.push_back("Comment=" + row.comment);
    // Only its owner may know, and only once it has started.
    for (const LogFiles& logs : client_.get<std::vector<LogFiles>>(job_path(row.id, "logs"))
                                    .value_or(std::vector<LogFiles>())) {
      lines.push_back("StdErr=" + (logs.error.empty() ? logs.output : logs.error));
      lines.push_back("StdOut=" + logs.output);
    }
    return lines;
  }

  Result<int> show_partitions(const std::string& name) {
    bool has_found = false;
    for (const Partition& it : SHEAF_TRY(partitions_of(client_))) {
      if (!name.empty() && !same_name(it.name, name)) continue;
      has_found = true;
      Resources all;
      for (const NodeView& node : it.nodes) all = all + node.capacity();
      print({"PartitionName=" + it.name,
             fmt::format("Default={} DefaultTime={}", it.is_default ? "YES" : "NO",
                         limit(it.default_time, "NONE")),
             fmt::format("MaxNodes={} MaxTime={}", limit(it.max.nodes),
                         limit(it.max.time, "UNLIMITED")),
             "Nodes=" + or_null(names_of(it.nodes)),
             fmt::format("State={} TotalCPUs={} TotalNodes={}", it.open ? "UP" : "DOWN", all.cpus,
                         it.nodes.size()),
             "DefMemPerNode=UNLIMITED MaxMemPerNode=" + limit(it.max.memory_mib),
             fmt::format("TRES=cpu={0},mem={1},node={2},billing={0}{3}", all.cpus,
                         size(all.memory_mib), it.nodes.size(),
                         all.gpus > 0 ? fmt::format(",gres/gpu={}", all.gpus) : "")});
    }
    if (!has_found) fmt::print("Partition {} not found\n", printable(name));
    return has_found ? 0 : 1;
  }

  Result<int> show_nodes(const std::string& list) {
    const Lines names = list.empty() ? Lines() : SHEAF_TRY(parse_node_list(list));
    std::map<std::string, std::pair<NodeView, Lines>> nodes;
    for (const Partition& partition : SHEAF_TRY(partitions_of(client_))) {
      for (const NodeView& node : partition.nodes) {
        if (is_among(names, node.name))
          nodes.try_emplace(node.name, node, Lines())
              .first->second.second.push_back(partition.name);
      }
    }
    for (const auto& [name, entry] : nodes) {
      const auto& [node, partitions] = entry;
      print({"NodeName=" + name,
             fmt::format("CPUAlloc={} CPUTot={} CPULoad={:.2f}", node.allocated.cpus, node.cpus,
                         node.readings.load),
             "AvailableFeatures=" + features_of(node), "Gres=" + gres_of(node),
             fmt::format("RealMemory={} AllocMem={}", node.memory_mib, node.allocated.memory_mib),
             fmt::format("State={} TmpDisk={}", upper(standing_of(node).name), node.tmp_mib),
             "Partitions=" + join(partitions, ",")});
    }
    if (!nodes.empty() || list.empty()) return 0;
    fmt::print("Node {} not found\n", printable(list));
    return 1;
  }

  Result<int> show_config() {
    const std::string site = SHEAF_TRY(site_name(client_));
    fmt::print("Configuration data as of {}\n", date(wall_clock(), ""));
    fmt::print("{:24}= {}\n", "ClusterName", site);
    fmt::print("{:24}= {}\n", "MaxArraySize", kMaxTasks);
    fmt::print("{:24}= {} sec\n", "MinJobAge", kMinJobAge.count());
    return 0;
  }

  const ParsedWords& words_;
  Client client_;
};

}  // namespace

Result<int> scontrol(const Use& use) {
  const ParsedWords words = SHEAF_TRY(parse_words(kOptions, use.words, Operands::anywhere));
  return Controller(words).run(use);
}

}  // namespace sheaf::cli::shims
