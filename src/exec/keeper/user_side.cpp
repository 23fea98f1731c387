#include "exec/keeper/user_side.h"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <tuple>

#include "base/posix.h"
#include "base/text.h"
#include "exec/keeper/signals.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kOutputFlags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY;

mode_t output_mode(bool private_files) { return private_files ? 0600 : 0666; }

Result<void> redirect(int stream, const std::string& path, int flags, mode_t mode = 0) {
  const Fd file = SHEAF_TRY(open_file(path, flags, mode));
  dup2(file.get(), stream);
  return {};
}

Result<void> redirect_output(int stream, const std::string& path, int flags, mode_t mode,
                             bool make_folders) {
  if (path.empty()) return {};
  Result<void> opened = redirect(stream, path, flags, mode);
  if (opened || opened.error().code != ErrorCode::not_found || !make_folders) return opened;
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), error);
  if (error) return os_error("cannot make the folder for " + printable(path), error.value());
  return redirect(stream, path, flags, mode);
}

Result<void> enter(const std::string& directory) {
  if (chdir(directory.c_str()) == 0) return {};
  return os_error("cannot enter the directory " + printable(directory));
}

Result<void> redirect_input(const std::string& path) {
  if (path.empty()) return {};
  return redirect(STDIN_FILENO, path, O_RDONLY | O_NOCTTY);
}

Result<void> open_log(int stream, const std::string& path, bool append,
                      const std::optional<Account>& account) {
  if (path.empty()) return {};
  SHEAF_TRY(redirect(stream, path, kOutputFlags | O_NOFOLLOW | (append ? 0 : O_TRUNC), 0600));
  struct stat file{};
  if (!account || (fstat(stream, &file) == 0 && !S_ISREG(file.st_mode)) ||
      fchown(stream, account->uid, account->gid) == 0) {
    return {};
  }
  return os_error("cannot change the owner of " + printable(path));
}

bool is_on_path(std::string_view program) {
  const char* const path = std::getenv("PATH");
  return path != nullptr && std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
           return access((std::filesystem::path(folder) / program).c_str(), F_OK) == 0;
         });
}

bool ends_within_a_line(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_size == 0) return false;
  const Result<Fd> reader = open_file(path, O_RDONLY | O_NONBLOCK);
  char last = 0;
  return !reader || pread(reader->get(), &last, 1, file.st_size - 1) != 1 || last != '\n';
}

}  // namespace

void detach(std::vector<int> kept) {
  setsid();
  dup2(STDIN_FILENO, STDERR_FILENO);
  while (!kept.empty() && kept.back() < 0) kept.pop_back();
  const int end = STDERR_FILENO + 1 + static_cast<int>(kept.size());
  for (int& fd : kept) fd = fd < 0 ? fd : fcntl(fd, F_DUPFD, end);
  for (int place = STDERR_FILENO + 1; const int fd : kept)
    fd < 0 ? close(place++) : dup2(fd, place++);
  closefrom(end);
  unblock_all_signals();
}

void adopt_streams(int first) {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(Fd(first + stream).get(), stream);
  ioctl(STDIN_FILENO, TIOCSCTTY, 0);
}

void drop_streams() {
  const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) dup2(nowhere, stream);
}

Result<void> pin_to(std::span<const int> cores) {
  if (cores.empty()) return {};
  // One cpu_set_t is too small for the largest machines.
  std::vector<cpu_set_t> sets(static_cast<std::size_t>(std::ranges::max(cores) / CPU_SETSIZE) + 1);
  const std::size_t size = sets.size() * sizeof(cpu_set_t);
  for (const int core : cores) CPU_SET_S(core, size, sets.data());
  if (sched_setaffinity(0, size, sets.data()) == 0) return {};
  return os_error("cannot pin the job to its cores");
}

void step_aside() {
  constexpr int kNicest = 19;
  const sched_param none{};
  setpriority(PRIO_PROCESS, 0, kNicest);
  sched_setscheduler(0, SCHED_IDLE, &none);
  // Old systems lack <linux/ioprio.h>, and some later ones have one that is not valid C++.
  constexpr int kOneProcess = 1;
  constexpr int kIdleClass = 3 << 13;
  syscall(SYS_ioprio_set, kOneProcess, 0, kIdleClass);
  try_setting("/proc/self/oom_score_adj", "1000");
  // Outside a CPU cgroup each session competes as a whole.
  if (getsid(0) == getpid()) try_setting("/proc/self/autogroup", std::to_string(kNicest));
}

Result<void> become(const std::optional<Account>& account) {
  if (!account || (setgroups(account->groups.size(), account->groups.data()) == 0 &&
                   setgid(account->gid) == 0 && setuid(account->uid) == 0)) {
    return {};
  }
  return os_error("cannot become user " + std::to_string(account->uid));
}

Result<void> open_streams(const Invocation& invocation, bool private_files) {
  const int flags = kOutputFlags | (invocation.append ? 0 : O_TRUNC);
  const mode_t mode = output_mode(private_files);
  const Result<void> entered = enter(invocation.directory);
  // The output is usually inside the directory, and making its folders would hide a missing one.
  const bool make_folders = entered.has_value();
  const Result<void> output =
      redirect_output(STDOUT_FILENO, invocation.output, flags, mode, make_folders);
  if (invocation.error.empty()) dup2(STDOUT_FILENO, STDERR_FILENO);
  const Result<void> error =
      redirect_output(STDERR_FILENO, invocation.error, flags, mode, make_folders);
  SHEAF_TRY(entered);
  SHEAF_TRY(output);
  SHEAF_TRY(error);
  return redirect_input(invocation.input);
}

Result<void> open_logs(const Invocation& invocation, const std::optional<Account>& account) {
  SHEAF_TRY(open_log(STDOUT_FILENO, invocation.output, invocation.append, account));
  if (invocation.error.empty()) dup2(STDOUT_FILENO, STDERR_FILENO);
  return open_log(STDERR_FILENO, invocation.error, invocation.append, account);
}

Result<void> enter_with_input(const std::string& directory, const std::string& input) {
  SHEAF_TRY(enter(directory));
  return redirect_input(input);
}

Error execute(char** arguments, char** environment) {
  const std::string program = arguments[0] == nullptr ? "" : arguments[0];
  environ = environment;  // So that execvp searches the job's own PATH.
  execvp(program.c_str(), arguments);
  int number = errno;
  // One folder on PATH that the user may not search makes every missing program look forbidden.
  if (number == EACCES && program.find('/') == std::string::npos && !is_on_path(program)) {
    number = ENOENT;
  }
  Error failure = os_error("cannot run " + printable(program), number).value();
  if (number == ENOENT && program.find('/') != std::string::npos &&
      access(program.c_str(), X_OK) == 0)
    failure.message += "; its interpreter is missing, or it has Windows line ends";
  return failure;
}

int exit_code_for(const Error& failure) {
  return failure.code == ErrorCode::not_found ? kNoSuchProgram : kCannotExecute;
}

void append_line(const Invocation& invocation, bool private_files, std::string_view line) {
  const std::string& path = invocation.error.empty() ? invocation.output : invocation.error;
  const Result<Fd> file = open_file(path, kOutputFlags | O_NONBLOCK, output_mode(private_files));
  if (!file) return;
  const std::string text = (ends_within_a_line(path) ? "\n" : "") + std::string(line) + "\n";
  std::ignore = write_all(file->get(), text, path);
}

}  // namespace sheaf::keeper
