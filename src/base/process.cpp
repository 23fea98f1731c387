#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "base/size.h"
#include "base/text.h"

namespace sheaf {

std::vector<char*> words_for_exec(std::span<const std::string> words) {
  std::vector<char*> list;
  list.reserve(words.size() + 1);
  for (const std::string& word : words) list.push_back(const_cast<char*>(word.c_str()));
  list.push_back(nullptr);
  return list;
}

Result<Fd> file_in_memory(std::string_view bytes) {
  Fd file(memfd_create("sheaf", MFD_CLOEXEC));
  if (!file) return os_error("cannot make a file in memory");
  SHEAF_TRY(write_all(file.get(), bytes, "a file in memory"));
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

Result<pid_t> spawn(const Spawn& what) {
  const int count = static_cast<int>(what.descriptors.size());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::vector<Fd> copies;  // Above the targets, so that no source is overwritten before its turn.
  for (int target = 0; target < count; ++target) {
    const int source = what.descriptors[static_cast<std::size_t>(target)];
    if (source < 0) {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    } else {
      const Fd& copy = copies.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count));
      posix_spawn_file_actions_adddup2(&actions, copy.get(), target);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, count);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const std::vector<char*> argv = words_for_exec(what.command);
  const auto given = what.environment ? words_for_exec(*what.environment) : std::vector<char*>();
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(),
                                 what.environment ? given.data() : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return os_error("cannot run " + what.command[0], error);
  return pid;
}

Result<Finished> run_to_end(Spawn what, std::string_view input, Duration patience) {
  using Clock = std::chrono::steady_clock;
  const std::string name = what.command.at(0);
  const Fd given = SHEAF_TRY(file_in_memory(input));
  const Fd errors = SHEAF_TRY(file_in_memory(""));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("cannot run " + name);
  const Fd reading(ends[0]);
  Fd writing(ends[1]);
  what.descriptors = {given.get(), writing.get(), errors.get()};
  const pid_t pid = SHEAF_TRY(spawn(what));
  writing = Fd();

  Finished finished;
  std::array<char, 16 * kKiB> block{};
  const Clock::time_point deadline = Clock::now() + patience;
  const auto comes_in_time = [&](const Fd& fd) {
    return await_readable(fd.get(), std::chrono::ceil<Duration>(deadline - Clock::now()));
  };
  ssize_t count = 1;
  while (count > 0 && Clock::now() < deadline && comes_in_time(reading)) {
    count = read(reading.get(), block.data(), block.size());
    if (count > 0) finished.output.append(block.data(), static_cast<std::size_t>(count));
  }
  // It may close its output and carry on.
  const Fd process = watch_process(pid);
  const bool is_late = count != 0 || (process && !comes_in_time(process));
  if (is_late) kill(-pid, SIGKILL);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  if (is_late) {
    return fail(ErrorCode::unreachable, name + " has not answered in " + in_words(patience));
  }
  finished.succeeded = status == 0;
  lseek(errors.get(), 0, SEEK_SET);
  finished.errors = SHEAF_TRY(read_all(errors.get(), name));
  return finished;
}

Result<std::string> output_of(std::vector<std::string> command, Duration patience) {
  const std::string name = command.at(0);
  Finished finished = SHEAF_TRY(run_to_end({std::move(command)}, "", patience));
  if (!finished.succeeded) return fail(ErrorCode::system, name + " failed");
  return std::move(finished.output);
}

Result<std::string> output_of_shell(const std::string& text, Duration patience,
                                    std::optional<std::vector<std::string>> environment) {
  constexpr std::size_t kLongestExcuse = 300;
  Finished end =
      SHEAF_TRY(run_to_end({{"/bin/sh", "-ec", text}, {}, std::move(environment)}, "", patience));
  if (end.succeeded) return std::move(end.output);
  const std::string said = end.output + end.errors;
  return invalid(printable(split(trim(said), '\n').back().substr(0, kLongestExcuse)));
}

Fd hear_signals(const std::vector<int>& numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

Fd watch_process(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

bool await_readable(int fd, Duration patience) {
  pollfd watched{.fd = fd, .events = POLLIN};
  const int timeout = static_cast<int>(std::clamp(patience, {}, Duration{INT_MAX}).count());
  int ready = 0;
  while ((ready = poll(&watched, 1, timeout)) < 0 && errno == EINTR) continue;
  return ready > 0;
}

std::string sibling_program(std::string_view name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / name;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return std::string(split(name.data(), '.')[0]);
}

std::string hardware_address() {
  std::set<std::pair<bool, std::filesystem::path>> cards;
  std::error_code error;
  for (const auto& it : std::filesystem::directory_iterator("/sys/class/net", error)) {
    if (exists(it.path() / "device", error))
      cards.emplace(exists(it.path() / "wireless", error), it);
  }
  if (cards.empty()) return "";
  return std::string(trim(read_file(cards.begin()->second / "address").value_or("")));
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> own_environment() {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) all.emplace_back(*entry);
  return all;
}

void allow_open_files(std::int64_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::clamp(static_cast<rlim_t>(count), limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sheaf
