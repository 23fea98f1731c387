// `sheaf logs`. The site only says where the files are; they are read here, with the user's rights.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <map>
#include <set>

#include "base/posix.h"
#include "base/size.h"
#include "cli/output.h"
#include "cli/selection.h"
#include "cli/wait.h"

namespace sheaf::cli {
namespace {

using namespace std::chrono_literals;

// Files are looked at in turn, because inotify does not see writes from another machine.
constexpr Duration kFollowInterval = 200ms;
constexpr Duration kFileClockSlack = 20ms;
constexpr std::size_t kLongestSkipList = 2000;

using Sink = std::function<Result<void>(std::string_view)>;

// Remembers how much of each file has been shown, so a file that tasks share is shown once.
class Tail {
 public:
  Result<void> read_new(const std::string& path, const LogFiles& task, const Sink& sink) {
    if (path.empty()) return {};
    // Without blocking, in case it is a FIFO.
    const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
    const bool may_yet_appear = !has_ended(task.state);
    if (!file && file.error().code == ErrorCode::not_found && may_yet_appear) return {};
    if (!file) return fail(file.error());
    struct stat facts{};
    if (fstat(file->get(), &facts) != 0 || !S_ISREG(facts.st_mode)) return {};

    // It is left from an earlier job, and the task has not got as far as emptying it.
    const auto written =
        Seconds{facts.st_mtim.tv_sec} + std::chrono::nanoseconds{facts.st_mtim.tv_nsec};
    if (may_yet_appear && written + kFileClockSlack < task.start_time.time_since_epoch()) return {};

    off_t& shown = shown_[path];
    if (facts.st_size < shown) shown = 0;
    std::array<char, 64 * kKiB> block;
    while (shown < facts.st_size) {
      const ssize_t count = pread(file->get(), block.data(), block.size(), shown);
      if (count < 0) return os_error("cannot read " + printable(path));
      if (count == 0) break;
      SHEAF_TRY(sink({block.data(), static_cast<std::size_t>(count)}));
      shown += count;
    }
    return {};
  }

 private:
  std::map<std::string, off_t> shown_;
};

class LogPrinter {
 public:
  explicit LogPrinter(bool titled) : titled_(titled) {}

  // A task whose file is missing does not keep the others' from being shown.
  void print_new(const LogFiles& task) {
    for (const auto& [path, fd] :
         {std::pair(task.output, STDOUT_FILENO), {task.error, STDERR_FILENO}}) {
      const auto printed = tail_.read_new(path, task, [&, fd = fd](std::string_view bytes) {
        if (titled_ && std::exchange(last_, task.id) != task.id) {
          fmt::print(stderr, "==> {} <==\n", task.id.text());
        }
        return write_all(fd, bytes, "the output");
      });
      if (printed || !unreadable_.insert(path).second) continue;
      exit = report(located("job " + task.id.text(), printed.error()));
    }
  }

  Exit exit = Exit::success;

 private:
  Tail tail_;
  std::set<std::string> unreadable_;
  bool titled_;
  TaskRef last_;
};

Result<Exit> print_as_json(const std::vector<LogFiles>& tasks) {
  Tail tail;
  std::vector<Logs> all;
  const auto into = [](std::string& text) {
    return [&text](std::string_view bytes) {
      text += bytes;
      return Result<void>();
    };
  };
  for (const LogFiles& task : tasks) {
    Logs& logs = all.emplace_back(Logs{task});
    SHEAF_TRY(tail.read_new(task.output, task, into(logs.output_text)));
    SHEAF_TRY(tail.read_new(task.error, task, into(logs.error_text)));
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
  LogPrinter printer(job.tasks.has_value());
  IndexSet finished;
  std::vector<LogFiles> tasks;
  for (bool news = true;;) {
    if (news) tasks = SHEAF_TRY(all_tasks<LogFiles>(client, path, skipping(finished), how));
    for (const LogFiles& task : tasks) {
      printer.print_new(task);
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

Result<Exit> logs(const ParsedWords& words) {
  const TaskRef id = SHEAF_TRY(the_one_id(words));
  Client client;
  const JobView job = SHEAF_TRY(glance(client, id));
  const bool following = words.has("follow");
  if (following && !words.has("json")) {
    if (is_waiting(job.state)) chat(headline(job.id, job.state, job.message.value_or("")));
    return follow(client, job);
  }
  if (following) SHEAF_TRY(await_end(client, id));

  const auto tasks = SHEAF_TRY(all_tasks<LogFiles>(client, job_path(id, "logs"), {}));
  if (words.has("json")) return print_as_json(tasks);
  if (tasks.empty()) {
    warn("there is no output: " + headline(job.id, job.state, job.message.value_or("")));
  }
  LogPrinter printer(job.tasks.has_value());
  for (const LogFiles& task : tasks) printer.print_new(task);
  return printer.exit;
}

}  // namespace

Command logs_command() {
  return {.name = "logs",
          .summary = "print a job's output",
          .forms = {"[OPTIONS] ID"},
          .about =
              "Prints the job's output file to stdout, and its error file, if that is "
              "separate, to\nstderr. For an array it prints every task's; `sheaf logs 12_3` "
              "prints one.",
          .options = {{"follow", 'f', "", "keep printing until the job ends"}},
          .run = logs};
}

}  // namespace sheaf::cli
