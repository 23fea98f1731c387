// `sheaf logs`.

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/posix.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/tail.h"
#include "cli/wait.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;

// Files are looked at in turn, because inotify does not see writes from another machine.
constexpr Duration kFollowInterval = 200ms;
constexpr std::size_t kLongestSkipList = 2000;

bool is_among(State state, const std::vector<State>& wanted) {
  return wanted.empty() || std::ranges::count(wanted, state) > 0;
}

void print_title(const TaskRef& id) { fmt::print(stderr, "==> {} <==\n", id.text()); }

class LogPrinter {
 public:
  LogPrinter(Client& client, bool titled) : tail_(client), titled_(titled) {}

  // A task whose file is missing does not keep the others' from being shown.
  void print_new(const LogFiles& task, bool following = false) {
    for (const bool errors : {false, true}) {
      const auto printed = tail_.read_new(task, errors, [&](std::string_view bytes) {
        if (titled_ && std::exchange(last_, task.id) != task.id) print_title(task.id);
        return write_all(errors ? STDERR_FILENO : STDOUT_FILENO, bytes, "the output");
      });
      if (printed || !unreadable_.insert(errors ? task.error : task.output).second) continue;
      const Error error = located("job " + task.id.text(), printed.error());
      if (following && error.field == kNodeField) {
        warn(error.message);
      } else {
        exit = report(error);
      }
    }
  }

  Exit exit = Exit::success;

 private:
  Tail tail_;
  std::set<std::string> unreadable_;
  bool titled_;
  TaskRef last_;
};

Result<Exit> print_as_json(Client& client, const std::vector<LogFiles>& tasks) {
  Tail tail(client);
  std::vector<Logs> all;
  const auto into = [](std::string& text) {
    return [&text](std::string_view bytes) {
      text += bytes;
      return Result<void>();
    };
  };
  for (const LogFiles& task : tasks) {
    Logs& logs = all.emplace_back(Logs{task});
    SHEAF_TRY(tail.read_new(task, false, into(logs.output_text)));
    SHEAF_TRY(tail.read_new(task, true, into(logs.error_text)));
  }
  print_json(all);
  return Exit::success;
}

// As many of the tasks as fit in a request's first line.
net::Query skipping(const IndexSet& tasks) {
  std::string text = tasks.text();
  if (text.size() > kLongestSkipList) text.resize(text.rfind(',', kLongestSkipList));
  return {{"skip", std::move(text)}};
}

Result<Exit> follow(Client& client, JobView job) {
  const std::string path = job_path(job.id, "logs");
  const Persistence how{.retry_for = kRestartAllowance};
  LogPrinter printer(client, job.tasks.has_value());
  IndexSet finished;
  std::vector<LogFiles> tasks;
  for (bool news = true;;) {
    if (news) tasks = SHEAF_TRY(all_tasks<LogFiles>(client, path, skipping(finished), how));
    for (const LogFiles& task : tasks) {
      printer.print_new(task, true);
      if (has_ended(task.state) && task.id.task) finished.insert(*task.id.task);
    }
    std::erase_if(tasks, [](const LogFiles& task) { return has_ended(task.state); });
    if (has_ended(job.state)) return printer.exit;

    const JobView next = SHEAF_TRY(glance(client, job.id, kFollowInterval));
    const bool requeued = job.tasks && next.tasks && next.tasks->ended() < job.tasks->ended();
    // The last look takes in every task, in case one was requeued without our noticing.
    if (requeued || has_ended(next.state) || !next.tasks) finished = {};
    news = requeued || has_ended(next.state) || progress_of(next) != progress_of(job);
    job = next;
  }
}

Result<Exit> logs_of(Client& client, const JobView& job, const ParsedWords& words) {
  const TaskRef& id = job.id;
  const bool following = words.has("follow");
  if (following && !words.has("json")) {
    if (is_waiting(job.state)) chat(headline(job.id, job.state, job.message.value_or("")));
    return follow(client, job);
  }
  if (following) SHEAF_TRY(await_end(client, id));

  auto tasks = SHEAF_TRY(all_tasks<LogFiles>(client, job_path(id, "logs"), {}));
  const std::vector<State> states = SHEAF_TRY(selected_states(words));
  std::erase_if(tasks, [&](const LogFiles& task) { return !is_among(task.state, states); });
  if (words.has("json")) return print_as_json(client, tasks);
  if (tasks.empty()) {
    warn(fmt::format("{}: {}",
                     states.empty() ? "there is no output" : "no task with output is in that state",
                     headline(job.id, job.state, job.message.value_or(""))));
  }
  LogPrinter printer(client, job.tasks.has_value());
  for (const LogFiles& task : tasks) printer.print_new(task);
  return printer.exit;
}

Result<Exit> logs_with_steps(Client& client, const JobView& job, const ParsedWords& words) {
  const TaskRef& id = job.id;
  if (!job.steps) return logs_of(client, job, words);
  if (words.has("json")) {
    return invalid(fmt::format("job {} is a workflow", id.text()),
                   "for JSON, name one of its steps");
  }
  Exit exit = Exit::success;
  for (const StepView& step : SHEAF_TRY(client.get<JobDetail>(job_path(id))).step_list) {
    const JobView now = SHEAF_TRY(glance(client, step.id));
    if (now.attempts == 0 && !words.has("follow")) continue;
    chat(fmt::format("Step {}", step.step));
    exit = std::max(exit, SHEAF_TRY(logs_of(client, now, words)));
  }
  return exit;
}

Result<Exit> logs(const ParsedWords& given) {
  const ParsedWords words = with_failed_as_state(given);
  const std::vector<TaskRef> ids = SHEAF_TRY(given_ids(words));
  if (ids.empty()) return fail(ErrorCode::usage, "give a job id");
  if (ids.size() > 1 && (words.has("follow") || words.has("json")))
    return fail(ErrorCode::usage, "give one job id with --follow or --json");
  if (words.has("follow") && words.has("state"))
    return fail(ErrorCode::usage, "--follow shows every task, whatever its state");
  const std::vector<State> states = SHEAF_TRY(selected_states(words));
  Client client;
  Exit exit = Exit::success;
  for (const TaskRef& id : ids) {
    const Result<JobView> job = glance(client, id);
    if (!job && job.error().code == ErrorCode::not_found) {
      exit = report(job.error());
      continue;
    }
    const State state = SHEAF_TRY(job).state;
    if (ids.size() > 1 && !job->tasks && !job->steps && !is_among(state, states)) continue;
    if (ids.size() > 1) print_title(id);
    exit = std::max(exit, SHEAF_TRY(logs_with_steps(client, *job, words)));
  }
  return exit;
}

}  // namespace

Command logs_command() {
  return {.name = "logs",
          .summary = "print a job's output",
          .forms = {"[OPTIONS] ID..."},
          .about =
              "Prints the job's output file to stdout, and its error file, if that is "
              "separate, to\nstderr. For an array it prints every task's; `sheaf logs 12_3` "
              "prints one. A task that\nruns again adds to its files.\n\n  sheaf logs 12 --failed",
          .options = {{"follow", 'f', "", "keep printing until the job ends"},
                      kStateOption,
                      kFailedOption},
          .run = logs};
}

}  // namespace sheaf::cli
