// `sheaf jobs`.

#include <fmt/core.h>

#include "base/enum.h"
#include "base/posix.h"
#include "cli/output.h"
#include "cli/selection.h"

namespace sheaf::cli {
namespace {

constexpr std::size_t kLongestName = 32;
constexpr std::size_t kStateColumn = 3;

std::string remark(const JobView& job) {
  const bool ran = job.tasks && (job.attempts > 0 || job.tasks->ended() > 0);
  if (ran && !is_waiting(job.state)) return in_words(*job.tasks);
  const std::string message =
      job.message.value_or(is_active(job.state) ? join(job.nodes, ",") : "");
  return job.tasks ? fmt::format("{}; {}", in_words(*job.tasks), message) : message;
}

void print_jobs(const std::vector<JobView>& jobs) {
  Table table({"ID", "NAME", "USER", "STATE", "CPUS", "TIME", "LIMIT", "DETAIL"});
  const Instant now = wall_clock();
  for (const JobView& job : jobs) {
    const bool timed = job.start_time && (job.tasks || !is_waiting(job.state));
    table.add({job.id.text(), shortened(job.name, kLongestName), job.user,
               std::string(name_of(job.state)),
               std::to_string(job.request.ranks * job.request.cpus_per_rank),
               timed ? stopwatch(job.end_time.value_or(now) - *job.start_time) : "-",
               job.request.time ? stopwatch(*job.request.time) : "-", remark(job)});
  }
  table.print("", kStateColumn);
}

Result<Exit> jobs(const ParsedWords& words) {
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
  for (const TaskRef& id : ids) {
    const auto tasks = SHEAF_TRY(all_tasks<JobView>(client, job_path(id, "tasks"), query));
    found.insert(found.end(), tasks.begin(), tasks.end());
  }

  if (words.has("json")) {
    print_json(found);
  } else {
    print_jobs(found);
    if (found.empty() && query.empty()) chat("`sheaf jobs --all` also lists jobs that have ended.");
  }
  return Exit::success;
}

}  // namespace

Command jobs_command() {
  constexpr Option kAll{"all", 'a', "", "also list jobs that have ended"};
  return {.name = "jobs",
          .summary = "list jobs, or the tasks of an array",
          .forms = {"[OPTIONS]", "[--state STATE] ID..."},
          .about =
              "Lists everybody's jobs that have not ended, an array on one line. With ids, "
              "lists\nthose jobs' tasks.\n\n"
              "  sheaf jobs --all --name 'fold*'\n"
              "  sheaf jobs 12 --state failed",
          .options = selection_options({&kAll, 1}),
          .run = jobs};
}

}  // namespace sheaf::cli
