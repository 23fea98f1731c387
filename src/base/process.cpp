#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "base/size.h"
#include "base/text.h"

namespace sheaf {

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

  std::vector<char*> argv;
  argv.reserve(what.command.size() + 1);
  for (const std::string& word : what.command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return os_error("cannot run " + what.command[0], error);
  return pid;
}

Result<std::string> output_of(std::vector<std::string> command, Duration patience) {
  const std::string name = command.at(0);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("cannot run " + name);
  const Fd reading(ends[0]);
  Fd writing(ends[1]);
  const pid_t pid = SHEAF_TRY(spawn({std::move(command), {-1, writing.get(), -1}}));
  writing = Fd();

  std::string output;
  std::array<char, 4 * kKiB> block{};
  ssize_t count = 1;
  while (count > 0 && await_readable(reading.get(), patience)) {
    count = read(reading.get(), block.data(), block.size());
    if (count > 0) output.append(block.data(), static_cast<std::size_t>(count));
  }
  if (count != 0) kill(-pid, SIGKILL);
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  if (status != 0) return fail(ErrorCode::system, name + (count == 0 ? " failed" : " hangs"));
  return output;
}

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

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void allow_open_files(std::int64_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = std::clamp(static_cast<rlim_t>(count), limit.rlim_cur, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace sheaf
