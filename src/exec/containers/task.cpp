#include "exec/containers/task.h"

#include <fcntl.h>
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

std::string tail_of(const Fd& file) {
  std::string tail(tes::kLongestTail, '\0');
  const off_t from = std::max<off_t>(lseek(file.get(), 0, SEEK_END) - std::ssize(tail), 0);
  tail.resize(static_cast<std::size_t>(
      std::max<ssize_t>(pread(file.get(), tail.data(), tail.size(), from), 0)));
  return tail;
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
      if (tes::has_failed(task_, log_)) return log_.logs.back().exit_code;
    }
    log_.outputs = SHEAF_TRY(files_.hand_on_outputs());
    save();
    return 0;
  }

  void note(const Error& error) {
    log_.system_logs.push_back(error.message);
    save();
  }

 private:
  Result<Fd> open_stream(const std::string& path) const {
    if (path.empty()) return open_file(shipment_.tmp, O_RDWR | O_TMPFILE);
    return open_file(files_.outside(path), O_RDWR | O_CREAT | O_TRUNC, 0666);
  }

  Result<tes::ExecutorLog> execute(const tes::Executor& executor, Voyage voyage) const {
    const Fd input = SHEAF_TRY(
        open_file(executor.stdin.empty() ? "/dev/null" : files_.outside(executor.stdin), O_RDONLY)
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
        board(shipment_, std::move(voyage), {executor.command, variables, executor.workdir}));

    tes::ExecutorLog log{.start_time = to_rfc3339(wall_clock())};
    int status = 0;
    waitpid(SHEAF_TRY(spawn({boarding.command, {input.get(), output.get(), errors.get()}})),
            &status, 0);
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
