#include "cli/shims/slurm_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/accounts.h"
#include "base/enum.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/output.h"
#include "formats/values.h"

namespace sheaf::cli::shims::slurm {
namespace {

using namespace std::chrono_literals;

// Those after TIMEOUT never occur, but can be asked for.
constexpr auto kStates = std::to_array<JobState>(
    {{"PD", "PENDING"},      {"R", "RUNNING"},      {"S", "SUSPENDED"},       {"CD", "COMPLETED"},
     {"CA", "CANCELLED"},    {"F", "FAILED"},       {"OOM", "OUT_OF_MEMORY"}, {"NF", "NODE_FAIL"},
     {"TO", "TIMEOUT"},      {"PR", "PREEMPTED"},   {"BF", "BOOT_FAIL"},      {"DL", "DEADLINE"},
     {"CG", "COMPLETING"},   {"CF", "CONFIGURING"}, {"RS", "RESIZING"},       {"RQ", "REQUEUED"},
     {"RH", "REQUEUE_HOLD"}, {"RV", "REVOKED"},     {"SE", "SPECIAL_EXIT"},   {"ST", "STOPPED"}});

constexpr int kSignalled = 128;

std::string_view code_of_failure(std::optional<Reason> reason) {
  if (reason == Reason::time_limit) return "TO";
  if (reason == Reason::out_of_memory) return "OOM";
  const bool is_the_nodes = reason == Reason::lost || reason == Reason::node_fault ||
                            reason == Reason::node_down || reason == Reason::evicted;
  return is_the_nodes ? "NF" : "F";
}

Result<void> add_id(std::string_view word, std::vector<TaskRef>& ids) {
  const auto [job, tasks] = cut(cut(word, '.').first, '[');
  const auto id = TaskRef::parse(tasks.empty() ? job : job.substr(0, job.find('_')));
  const auto indices = IndexSet::parse(tasks.substr(0, tasks.find_first_of("%]")));
  if (!id || !indices || tasks.starts_with(']'))
    return invalid("Invalid job id " + in_quotes(word));
  if (tasks.empty()) ids.push_back(*id);
  indices->for_each([&](TaskIndex task) { ids.push_back({id->job, task}); });
  return {};
}

}  // namespace

Result<std::vector<TaskRef>> read_ids(const std::vector<std::string>& words) {
  std::vector<TaskRef> ids;
  for (std::string_view rest : words) {
    if (words_in(rest, ", ").empty()) return invalid("Invalid job id " + in_quotes(rest));
    while (!rest.empty()) {
      const std::size_t comma = rest.find(',');
      const std::size_t end = rest.find('[') < comma ? rest.find(',', rest.find(']')) : comma;
      if (end > 0) SHEAF_TRY(add_id(trim(rest.substr(0, end)), ids));
      rest.remove_prefix(end == std::string_view::npos ? rest.size() : end + 1);
    }
  }
  return ids;
}

Result<std::vector<TaskRef>> read_job_ids(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (word.find('.') != std::string::npos)
      return invalid(in_quotes(word) + " names a step, which is not supported",
                     "name the whole job");
  }
  return read_ids(words);
}

std::string indices_of(const TaskRow& row) {
  if (!row.indices) return row.id.task ? std::to_string(*row.id.task) : "N/A";
  // Programs that read these know no steps.
  std::vector<std::string> runs;
  const std::string text = row.indices->text();
  for (const std::string_view run : split(text, ',')) {
    if (run.find(':') == std::string_view::npos) {
      runs.emplace_back(run);
      continue;
    }
    IndexSet::parse(run).value_or(IndexSet()).for_each([&](TaskIndex task) {
      runs.push_back(std::to_string(task));
    });
  }
  return join(runs, ",") + (row.throttle > 0 ? fmt::format("%{}", row.throttle) : "");
}

std::string id_of(const TaskRow& row) {
  const bool is_group = row.indices && row.indices->size() > 1;
  return is_group ? fmt::format("{}_[{}]", raw(row.id.job), indices_of(row)) : row.id.text();
}

JobState state_of(const JobView& job) {
  const State state = shown_state(job);
  const std::string_view code = is_waiting(state)           ? "PD"
                                : state == State::running   ? "R"
                                : state == State::suspended ? "S"
                                : state == State::completed ? "CD"
                                : state == State::cancelled ? "CA"
                                                            : code_of_failure(job.reason);
  return *std::ranges::find(kStates, code, &JobState::code);
}

Result<std::vector<std::string>> read_states(const std::vector<std::string>& words) {
  std::vector<std::string> names;
  for (const std::string& word : words) {
    const std::size_t before = names.size();
    for (const auto& [code, name] : kStates) {
      if (is_one_of(upper(word), fmt::format("ALL {} {}", code, name))) names.emplace_back(name);
    }
    if (names.size() == before) return invalid("Invalid job state specified: " + word);
  }
  return names;
}

std::string reason_of(const JobView& job) {
  if (job.state == State::held) return "JobHeldUser";
  if (job.state != State::pending && job.state != State::failed) return "None";
  switch (job.reason.value_or(Reason::priority)) {
    case Reason::dependency:
      return job.state == State::failed ? "DependencyNeverSatisfied" : "Dependency";
    case Reason::begin_time:
      return "BeginTime";
    case Reason::throttle:
      return "JobArrayTaskLimit";
    case Reason::no_node:
    case Reason::node_down:
      return job.state == State::failed ? "NodeDown" : "ReqNodeNotAvail";
    case Reason::limit:
    case Reason::allocation:
      return "AssociationJobLimit";
    case Reason::licences:
      return "Licenses";
    case Reason::queue_closed:
      return "PartitionDown";
    case Reason::reservation:
      return "Reservation";
    case Reason::priority:
      return "Priority";
    case Reason::exit_code:
      return "NonZeroExitCode";
    case Reason::time_limit:
      return "TimeLimit";
    case Reason::out_of_memory:
      return "OutOfMemory";
    default:
      return job.state == State::failed ? "JobLaunchFailure" : "Resources";
  }
}

std::string exit_code_of(const JobView& job) {
  const bool says_nothing = job.state != State::failed || job.reason == Reason::time_limit;
  const int code = says_nothing ? 0 : job.exit_code.value_or(1);
  const bool was_killed = code > kSignalled && job.reason != Reason::exit_code;
  return was_killed ? fmt::format("0:{}", code - kSignalled) : fmt::format("{}:0", code);
}

std::string dependencies_of(const TaskRow& row) {
  std::vector<std::string> open;
  open.reserve(row.dependencies.size());
  for (const auto& [kind, on] : row.dependencies) {
    open.push_back(fmt::format("{}{}(unfulfilled)", name_of(kind),
                               kind == DependencyKind::singleton ? "" : ":" + on.text()));
  }
  return or_null(join(open, ","));
}

std::string nodes_of(const JobView& job) {
  return is_waiting(job.state) ? "" : host_list(job.nodes);
}

std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find_last_not_of(kDigits) + 1);
}

std::string host_list(const std::vector<std::string>& names) {
  std::vector<std::string> groups;
  for (std::size_t at = 0; at < names.size();) {
    const std::string_view stem = stem_of(names[at]);
    const auto digits = [&](std::size_t which) { return names[which].substr(stem.size()); };
    const auto is_alike = [&](std::size_t which) {
      return which < names.size() && stem_of(names[which]) == stem && names[which] != stem;
    };
    if (!is_alike(at) || !is_alike(at + 1)) {
      groups.push_back(names[at++]);
      continue;
    }
    std::vector<std::string> runs;
    for (; is_alike(at); ++at) {
      const std::string first = digits(at);
      const auto follows = [&] {
        const auto number = parse_integer<std::uint64_t>(digits(at));
        return number && digits(at + 1) == fmt::format("{:0{}}", *number + 1, first.size());
      };
      while (is_alike(at + 1) && follows()) ++at;
      runs.push_back(digits(at) == first ? first : first + "-" + digits(at));
    }
    groups.push_back(fmt::format("{}[{}]", stem, join(runs, ",")));
  }
  return join(groups, ",");
}

std::string long_clock(Seconds time) {
  return (time >= 24h ? fmt::format("{}-", time / 24h) : "") + in_hours(time % 24h);
}

std::string short_clock(Seconds time) {
  const std::string text = long_clock(time);
  return text.substr(time >= 10h ? 0 : time >= 1h ? 1 : time >= 10min ? 3 : 4);
}

std::string date(std::optional<Instant> time, std::string_view otherwise) {
  if (!time) return std::string(otherwise);
  const std::string format = environment_variable("SLURM_TIME_FORMAT");
  return format_local(*time, format.find('%') == std::string::npos ? "%FT%T" : format.c_str());
}

std::optional<Instant> start_of(const JobView& job) {
  return is_waiting(job.state) ? std::nullopt : job.start_time;
}

std::optional<Instant> end_of(const JobView& job) {
  if (has_ended(job.state)) return job.end_time;
  const std::optional<Instant> start = start_of(job);
  if (!start || !job.request.time) return std::nullopt;
  return *start + *job.request.time;
}

std::string size(std::int64_t mib) {
  if (mib == 0) return "0";
  return mib % 1024 == 0 ? fmt::format("{}G", mib / 1024) : fmt::format("{}M", mib);
}

std::string or_null(const std::string& text) { return text.empty() ? "(null)" : text; }

std::vector<std::string> users_in(const ParsedWords& words, Client& client) {
  std::vector<std::string> users =
      words.has("me") ? std::vector{client.user_name()} : listed(words, "user");
  for (std::string& user : users) {
    if (const auto uid = parse_integer<uid_t>(user)) user = login_of(*uid).name;
  }
  return users;
}

Result<void> check_clusters(const Use& use, const ParsedWords& words, Client& client) {
  for (const std::string& name : listed(words, "clusters")) {
    if (name == "all" || use.may_ignore("clusters")) continue;
    const std::string site = SHEAF_TRY(site_name(client));
    if (name != site) {
      return invalid(fmt::format("--clusters {} is not supported", in_quotes(name)),
                     fmt::format("this is {}, and its jobs' ids hold at every site", site));
    }
  }
  return {};
}

}  // namespace sheaf::cli::shims::slurm
