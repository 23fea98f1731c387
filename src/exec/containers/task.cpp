#include "exec/containers/task.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/posix.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/containers/container.h"
#include "exec/containers/task_files.h"
#include "exec/keeper/causes.h"
#include "exec/tree_walk.h"

namespace sheaf::keeper {
namespace {

// One read of this size empties any pipe.
constexpr std::size_t kBlockBytes = kMiB;

std::string tail_of(const Fd& file) {
  std::string tail(tes::kLongestTail, '\0');
  const off_t from = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - std::ssize(tail), 0);
  tail.resize(static_cast<std::size_t>(
      std::max<ssize_t>(pread(file.get(), tail.data(), tail.size(), from), 0)));
  return tail;
}

struct Pipe {
  Fd read;
  Fd write;
};

// Through pipes, since a program that opens /dev/stderr would empty a file. Gives the status.
Result<int> run_into(const Words& command, const Fd& input, std::array<int, 2> files,
                     bool is_joined) {
  constexpr int kPauseMs = 200;
  std::array<Pipe, 2> pipes;
  for (Pipe& pipe : pipes) {
    std::array<int, 2> fds{};
    if (pipe2(fds.data(), O_CLOEXEC) != 0) return os_error("cannot make a pipe");
    pipe = {Fd(fds[0]), Fd(fds[1])};
  }
  const pid_t pid = SHEAF_TRY(
      spawn({command, {input.get(), pipes[0].write.get(), pipes[is_joined ? 0 : 1].write.get()}}));
  std::array<pollfd, 2> ends{};
  for (std::size_t at = 0; at < ends.size(); ++at) {
    pipes[at].write = Fd();
    ends[at] = {.fd = pipes[at].read.get(), .events = POLLIN};
  }
  int status = 0;
  std::string block(kBlockBytes, '\0');
  // What it leaves running may keep the pipes open.
  for (bool has_ended = false; !has_ended;) {
    has_ended = waitpid(pid, &status, ends[0].fd < 0 && ends[1].fd < 0 ? 0 : WNOHANG) == pid;
    if (poll(ends.data(), ends.size(), has_ended ? 0 : kPauseMs) <= 0) continue;
    for (std::size_t at = 0; at < ends.size(); ++at) {
      if (ends[at].revents == 0) continue;
      const ssize_t count = read(ends[at].fd, block.data(), block.size());
      if (count == 0) ends[at].fd = -1;
      if (count > 0)
        SHEAF_TRY(write_all(files[at], {block.data(), static_cast<std::size_t>(count)},
                            "an executor's stream"));
    }
  }
  return status;
}

class TaskRun {
 public:
  TaskRun(const Shipment& shipment, const tes::Task& task)
      : shipment_(shipment),
        task_(task),
        files_(task, shipment.is_portable ? shipment.directory : shipment.tmp,
               shipment.is_portable) {}

  Result<int> run() {
    const std::vector<Mount> mounts = SHEAF_TRY(files_.lay_out());
    for (std::size_t at = 0; at < task_.executors.size(); ++at) {
      log_.logs.push_back(
          SHEAF_TRY(execute(task_.executors[at], {shipment_.images.at(at), mounts})));
      save();
      if (tes::has_failed(task_, log_)) break;
    }
    const Result<void> handed = files_.hand_on_outputs(log_);
    save();
    if (tes::has_failed(task_, log_)) return log_.logs.back().exit_code;
    return handed.map([] { return 0; });
  }

  void note(const Error& error) {
    log_.system_logs.push_back(error.message);
    save();
  }

 private:
  Result<Fd> open_stream(const std::string& path) const {
    if (path == "/dev/null") return open_file(path, O_RDWR);
    if (!is_file_stream(path)) return open_file(shipment_.tmp, O_RDWR | O_TMPFILE);
    return open_file(files_.outside(path), O_RDWR | O_CREAT | O_TRUNC | O_APPEND, 0666);
  }

  Result<tes::ExecutorLog> execute(const tes::Executor& executor, Container container) const {
    const Fd input = SHEAF_TRY(
        open_file(is_file_stream(executor.stdin) ? files_.outside(executor.stdin) : "/dev/null",
                  O_RDONLY)
            .map_error([&](const Error& /*with_the_nodes_path*/) {
              return Error{.message = "stdin must be one of the task's files, and " +
                                      in_quotes(executor.stdin) + " is not"};
            }));
    const Fd output = SHEAF_TRY(open_stream(executor.stdout));
    const bool is_joined = !executor.stderr.empty() && executor.stderr == executor.stdout;
    const Fd errors = is_joined ? Fd(dup(output.get())) : SHEAF_TRY(open_stream(executor.stderr));
    tes::Texts variables = executor.env;
    variables.try_emplace("TMPDIR", "/tmp");
    const Boarding boarding = SHEAF_TRY(
        board(shipment_, std::move(container), {executor.command, variables, executor.workdir}));

    tes::ExecutorLog log{.start_time = to_rfc3339(wall_clock())};
    const int status =
        SHEAF_TRY(run_into(boarding.command, input, {output.get(), errors.get()}, is_joined));
    log.end_time = to_rfc3339(wall_clock());
    log.exit_code = exit_code_of(status);
    log.stdout = tail_of(output);
    log.stderr = tail_of(errors);
    if (!boarding.has_entered())
      return invalid("cannot start a container of " + in_quotes(executor.image) + ": " +
                     std::string(trim(log.stderr)));
    remove_tree(boarding.scratch);
    std::ignore =
        write_all(STDOUT_FILENO, log.stdout + (is_joined ? "" : log.stderr), "the output");
    return log;
  }

  void save() const {
    const std::string text = tes::abridged(log_);
    if (pwrite(kTaskLogFd, text.data(), text.size(), 0) > 0)
      std::ignore = ftruncate(kTaskLogFd, std::ssize(text));
  }

  const Shipment& shipment_;
  const tes::Task& task_;
  TaskFiles files_;
  tes::Log log_;
};

}  // namespace

Result<int> run_task(const Shipment& shipment, const std::string& script) {
  const auto task = SHEAF_TRY(read_file(script).and_then(tes::read<tes::Task>));
  SHEAF_TRY(tes::check(task));
  TaskRun run(shipment, task);
  Result<int> code = run.run();
  if (!code) run.note(code.error());
  return code;
}

}  // namespace sheaf::keeper
