#include "exec/cradle/cradle.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <numeric>

#include "base/json_codec.h"
#include "base/process.h"
#include "base/socket_pair.h"
#include "exec/cradle/criu.h"
#include "exec/cradle/fixtures.h"
#include "exec/keeper/namespaces.h"
#include "exec/keeper/signals.h"
#include "exec/keeper/user_side.h"
#include "exec/kernel_files.h"
#include "exec/poll.h"
#include "exec/sandbox.h"
#include "exec/tree_walk.h"
#include "model/checkpoint.h"

namespace sheaf::keeper {

// What a restore needs besides CRIU's files. It is the mark that those are whole.
struct ImageMark {
  std::string output;
  std::string errors;
  Seconds monotonic{};
  Seconds since_boot{};
  std::vector<Fixture> fixtures;
};
BOOST_DESCRIBE_STRUCT(ImageMark, (), (output, errors, monotonic, since_boot, fixtures))

namespace {

// The kernel gives out no lower pid when it begins again, so those are free for a restore's
// helpers.
constexpr pid_t kProgram = 301;

std::string in_job(std::string_view path) { return fmt::format("{}/{}", kJobPlace, path); }
std::string in_cradle(std::string_view name) {
  return fmt::format("{}/{}", in_job(checkpoint::kCradleFolder), name);
}

Seconds time_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return Seconds{now.tv_sec};
}

void complain(std::string_view words) { fmt::print(stderr, "sheaf: {}\n", words); }

Result<void> count_pids_from(pid_t next) {
  return write_setting("/proc/sys/kernel/ns_last_pid", std::to_string(next - 1));
}

// For our children. Otherwise a program that sleeps until some uptime could sleep for weeks.
Result<void> carry_clocks_on(const ImageMark& mark) {
  const auto offset = [](Seconds then, clockid_t clock) {
    return (then - time_on(clock)).count() + 1;
  };
  return write_setting(
      "/proc/self/timens_offsets",
      fmt::format("monotonic {} 0\nboottime {} 0\n", offset(mark.monotonic, CLOCK_MONOTONIC),
                  offset(mark.since_boot, CLOCK_BOOTTIME)));
}

// The cradle's pid 1.
class Nurse {
 public:
  explicit Nurse(const std::string& criu) : criu_(criu, in_cradle("image")) {}

  // Gives the program's wait status.
  Result<int> run(const Fd& signals, const std::optional<ImageMark>& mark,
                  std::span<const std::string> command) {
    SHEAF_TRY(furnish());
    if (command.empty()) return criu_.check().map([] { return 0; });
    SHEAF_TRY(mark ? restore(*mark) : start(command));
    while (true) {
      int status = 0;
      for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        if (pid == kProgram) return status;
      }
      if (!await_readable(signals.get(), std::chrono::hours{1})) continue;
      if (const auto info = take_signal(signals); info && info->ssi_signo == kNudgeSignal)
        obey(static_cast<Nudge>(info->ssi_int));
    }
  }

  [[nodiscard]] bool is_holding() const { return is_held_; }

 private:
  // /tmp goes into the job's directory, to travel with it.
  static Result<void> furnish() {
    SHEAF_TRY(make_folder(in_job(kCradleTmp), 0700));
    if (mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) != 0 ||
        mount(in_job(kCradleTmp).c_str(), std::string(kTmpPlace).c_str(), nullptr, MS_BIND,
              nullptr) != 0) {
      return os_error("cannot mount what CRIU needs");
    }
    return {};
  }

  static Result<void> start(std::span<const std::string> command) {
    // CRIU knows a file only if it was opened among these mounts.
    std::error_code error;
    const bool has_input = std::filesystem::is_regular_file("/proc/self/fd/0", error);
    const Fd input = SHEAF_TRY(open_file(
        has_input ? std::filesystem::read_symlink("/proc/self/fd/0", error).string() : "/dev/null",
        O_RDONLY));
    // A restore opens them with the same flags through /proc, which the keeper's O_NOFOLLOW
    // forbids.
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      const std::string link = fmt::format("/proc/self/fd/{}", stream);
      dup2(SHEAF_TRY(open_file(link, O_WRONLY | O_APPEND)).get(), stream);
    }
    SHEAF_TRY(count_pids_from(kProgram));
    const pid_t pid = fork();
    if (pid != 0) return pid > 0 ? Result<void>() : os_error("cannot start a process");
    dup2(input.get(), STDIN_FILENO);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // An orphan would otherwise be left out of the image.
    unblock_all_signals();
    const Error failure = execute(words_for_exec(command).data(), environ);
    complain(failure.message);
    _exit(exit_code_for(failure));
  }

  Result<void> restore(const ImageMark& mark) {
    put_back(mark.fixtures);
    if (const Result<void> back = criu_.restore({mark.output, mark.errors}); !back) {
      return invalid("cannot resume from the checkpoint: " + back.error().message,
                     "keep the job to nodes with one kind of CPU and the same system libraries");
    }
    SHEAF_TRY(count_pids_from(kProgram));
    go_on();
    return {};
  }

  void obey(Nudge nudge) {
    if (nudge == Nudge::go_on) return go_on();
    if (is_held_ || nudge == Nudge{}) return;  // A user's own signal has no value.
    const Result<void> saved = save();
    is_held_ = saved.has_value();
    if (saved || has_program_ended()) return;
    if (std::exchange(last_complaint_, saved.error().message) != saved.error().message)
      complain("cannot make a checkpoint: " + last_complaint_);
    nudge == Nudge::save_or_die ? void(kill(-1, SIGKILL)) : go_on();
  }

  // Leaves it to be reaped.
  static bool has_program_ended() {
    siginfo_t info{};
    return waitid(P_PID, kProgram, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           info.si_pid != 0;
  }

  Result<void> save() const {
    SHEAF_TRY(make_folder(in_cradle("image"), 0700));
    SHEAF_TRY(criu_.dump(kProgram));
    const auto [output, errors] = own_stream_names();
    return replace_file(
        in_job(checkpoint::kImageMark),
        to_json(ImageMark{output, errors, time_on(CLOCK_MONOTONIC), time_on(CLOCK_BOOTTIME),
                          fixtures_in(std::string(kJobPlace))}));
  }

  void go_on() {
    unlink(in_job(checkpoint::kImageMark).c_str());
    remove_tree(in_cradle("image"));
    is_held_ = false;
    kill(-1, SIGCONT);
  }

  Criu criu_;
  bool is_held_ = false;
  std::string last_complaint_;
};

// It tells how the program has ended, and stays for whatever outlasts that.
[[noreturn]] void serve_as_nurse(const std::string& criu, const Fd& signals, const Fd& parent,
                                 const std::optional<ImageMark>& mark,
                                 std::span<const std::string> command) {
  prctl(PR_SET_NAME, "sheaf-cradle");
  Nurse nurse(criu);
  const Result<int> status = nurse.run(signals, mark, command);
  if (!status) {
    complain(status.error().message +
             (status.error().hint.empty() ? "" : "\n  " + status.error().hint));
    kill(-1, SIGKILL);
  }
  // A program that is held ends only by being killed, and then its image is to travel.
  if (!nurse.is_holding()) {
    for (const std::string_view ours : {checkpoint::kCradleFolder, kCradleTmp})
      remove_tree(in_job(ours));
  }
  const int told = status.value_or(W_EXITCODE(1, 0));
  std::ignore = write(parent.get(), &told, sizeof told);
  while (waitpid(-1, nullptr, __WALL) > 0) continue;
  _exit(0);
}

int end_like(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, WTERMSIG(status));
  sigprocmask(SIG_SETMASK, &others, nullptr);
  return raise(WTERMSIG(status));
}

}  // namespace

Result<int> run_in_cradle(const std::string& criu, std::span<const std::string> command) {
  std::vector<int> all(SIGRTMAX);
  std::iota(all.begin(), all.end(), 1);
  const Fd signals = hear_signals(all);
  // Until the program is back, this would pass for the mark of a new image.
  const Result<std::string> text = read_file(in_job(checkpoint::kImageMark));
  unlink(in_job(checkpoint::kImageMark).c_str());
  std::optional<ImageMark> mark;
  if (text) mark = SHEAF_TRY(from_json<ImageMark>(*text));

  SHEAF_TRY(enter_user_namespace(kCradleId, kCradleId));
  if (unshare(CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWTIME) != 0)
    return os_error("cannot make namespaces for CRIU");
  if (mark) SHEAF_TRY(carry_clocks_on(*mark));
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot start a process"));
  const pid_t nurse = fork();
  if (nurse < 0) return os_error("cannot start a process");
  if (nurse == 0) serve_as_nurse(criu, signals, theirs, mark, command);
  theirs = Fd();

  for (Poll poll; !poll.stirred(ours.get());) {
    poll = {};
    poll.watch(signals.get());
    poll.watch(ours.get());
    poll.wait();
    while (const auto info = take_signal(signals)) {
      if (info->ssi_signo == kNudgeSignal)
        sigqueue(nurse, kNudgeSignal, {.sival_int = info->ssi_int});
    }
  }
  int status = SIGKILL;
  std::ignore = read(ours.get(), &status, sizeof status);
  return end_like(status);
}

}  // namespace sheaf::keeper
