// `sheaf jobs`.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/enum.h"
#include "base/posix.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "model/policy.h"

namespace sheaf::cli {
namespace {

constexpr std::size_t kLongestName = 32;
constexpr std::size_t kStateColumn = 3;
constexpr std::ptrdiff_t kQueueColumn = 4;
constexpr std::ptrdiff_t kSiteColumn = 5;

std::string standing(const JobView& job) {
  const bool ran = job.tasks && (job.attempts > 0 || job.tasks->ended() > 0);
  if (ran && !is_waiting(job.state)) return in_words(*job.tasks);
  const std::string place = join(job.nodes, ",") + (job.engine ? " in " + *job.engine : "");
  const std::string message = job.message.value_or(is_active(job.state) ? place : "");
  return job.tasks ? fmt::format("{}; {}", in_words(*job.tasks), message) : message;
}

std::string remark(const JobView& job) {
  const std::optional<Instant> start = job.expected_start_time;
  if (!start || !is_waiting(job.state) || job.reason == Reason::begin_time) return standing(job);
  return fmt::format("expected {}; {}", local_time(*start), standing(job));
}

void print_jobs(const std::vector<JobView>& jobs, const std::string& own_site) {
  const bool has_queues =
      std::ranges::any_of(jobs, [](const JobView& job) { return job.queue != kDefaultQueue; });
  const bool has_sites =
      std::ranges::any_of(jobs, [&](const JobView& job) { return job.site != own_site; });
  const auto without_idle_column = [&](std::vector<std::string> cells) {
    if (!has_sites) cells.erase(cells.begin() + kSiteColumn);
    if (!has_queues) cells.erase(cells.begin() + kQueueColumn);
    return cells;
  };
  Table table(without_idle_column(
      {"ID", "NAME", "USER", "STATE", "QUEUE", "SITE", "CPUS", "TIME", "LIMIT", "DETAIL"}));
  const Instant now = wall_clock();
  for (const JobView& job : jobs) {
    const bool timed = job.start_time && (job.tasks || !is_waiting(job.state));
    table.add(
        without_idle_column({job.id.text(), shortened(job.name, kLongestName), job.user,
                             std::string(name_of(job.state)), job.queue, job.site,
                             job.steps ? "-" : std::to_string(job.request.cpus()),
                             timed ? stopwatch(job.end_time.value_or(now) - *job.start_time) : "-",
                             job.request.time ? stopwatch(*job.request.time) : "-", remark(job)}));
  }
  table.print("", kStateColumn);
}

Result<Exit> jobs(const ParsedWords& given) {
  const ParsedWords words = with_failed_as_state(given);
  Client client;
  net::Query query = SHEAF_TRY(selection_query(words));
  const std::vector<TaskRef> ids = SHEAF_TRY(given_ids(words));
  std::vector<JobView> found;
  if (ids.empty()) {
    if (words.has("all")) query["all"] = "true";
    found = SHEAF_TRY(list_jobs(client, query));
  } else if (words.has("user") || words.has("name")) {
    return fail(ErrorCode::usage, "give job ids, or --user and --name, but not both");
  }
  Exit exit = Exit::success;
  for (const TaskRef& id : ids) {
    const auto tasks = all_tasks<JobView>(client, job_path(id, "tasks"), query);
    if (tasks) {
      found.insert(found.end(), tasks->begin(), tasks->end());
    } else if (ids.size() > 1 && tasks.error().code == ErrorCode::not_found) {
      exit = report(tasks.error());
    } else {
      return fail(tasks.error());
    }
  }

  if (words.has("json")) {
    print_json(found);
  } else {
    print_jobs(found, found.empty() ? "" : SHEAF_TRY(client.get<SiteView>("/v1/site")).name);
    if (found.empty() && query.empty()) chat("`sheaf jobs --all` also lists jobs that have ended.");
  }
  return exit;
}

}  // namespace

Command jobs_command() {
  constexpr std::array kOwn{kFailedOption,
                            Option{"all", 'a', "", "also list jobs that have ended"}};
  return {.name = "jobs",
          .summary = "list jobs, or the tasks of an array",
          .forms = {"[OPTIONS]", "[--state STATE] ID..."},
          .about =
              "Lists everybody's jobs that have not ended, an array on one line. With ids, "
              "lists\nthose jobs' tasks. An array's CPUS and LIMIT are those of each task.\n\n"
              "  sheaf jobs --all --name 'fold*'\n"
              "  sheaf jobs 12 --failed",
          .options = selection_options(kOwn),
          .run = jobs};
}

}  // namespace sheaf::cli
