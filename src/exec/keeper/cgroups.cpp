#include "exec/keeper/cgroups.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "base/size.h"
#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

constexpr std::int64_t kCpuPeriodUs = 100'000;  // The kernel's default.

// What an attempt leaves in a tmpfs stays charged to the cgroup, and would count against the next.
constexpr std::int64_t kMostInheritedBytes = 4 * kMiB;

// The kernel writes these files anew for each read from the start.
std::string reread(const Fd& file) {
  std::array<char, 8 * kKiB> block;
  const ssize_t count = file ? pread(file.get(), block.data(), block.size(), 0) : 0;
  return {block.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
}

Result<void> make_with_parent(const std::string& parent, const std::string& path) {
  // Another keeper may remove the parent as it goes, until there is something inside.
  for (int tries = 0; mkdir(path.c_str(), 0755) != 0 && errno != EEXIST; ++tries) {
    if (errno != ENOENT || tries == 100 || (mkdir(parent.c_str(), 0755) != 0 && errno != EEXIST)) {
      return os_error("cannot make the cgroup " + printable(path));
    }
  }
  return {};
}

void remove_with_children(const std::string& path) {
  if (rmdir(path.c_str()) == 0 || errno != EBUSY) return;
  // A job that runs as the keeper's user can make cgroups of its own.
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; entry != end;
       entry.increment(error)) {
    if (entry->is_directory(error)) remove_with_children(entry->path());
  }
  rmdir(path.c_str());
}

}  // namespace

Cgroups::Cgroups(Containment containment, std::string name)
    : containment_(std::move(containment)), name_(std::move(name)) {}

Cgroups::~Cgroups() {
  remove();
  tidy_containment(containment_);
}

std::string Cgroups::path_in(const std::string& parent) const { return parent + "/" + name_; }

std::vector<std::string> Cgroups::parents() const {
  std::vector<std::string> distinct;
  for (const std::string* path : {&containment_.unified, &containment_.memory, &containment_.cpu}) {
    if (!path->empty() && std::ranges::count(distinct, *path) == 0) distinct.push_back(*path);
  }
  return distinct;
}

bool Cgroups::is_v2(const std::string& parent) const { return parent == containment_.unified; }

Result<void> Cgroups::prepare(const Limits& limits) {
  if (!can_serve(limits)) {
    remove();
    SHEAF_TRY(make(limits));
    reusable_for_ = limits;
  }
  cpu_before_us_ = cpu_latest_us_;
  return {};
}

bool Cgroups::can_serve(const Limits& limits) const {
  return reusable_for_ && reusable_for_->cpus == limits.cpus &&
         reusable_for_->memory_mib == limits.memory_mib &&
         parse_integer<std::int64_t>(trim(reread(open_.memory_usage))).value_or(0) <=
             kMostInheritedBytes;
}

Result<void> Cgroups::make(const Limits& limits) {
  for (const std::string& parent : parents()) {
    const std::string path = path_in(parent);
    SHEAF_TRY(make_with_parent(parent, path));
    if (is_v2(parent)) {
      open_.unified = SHEAF_TRY(open_file(path, O_RDONLY | O_DIRECTORY));
      open_.cpu_stat = SHEAF_TRY(open_file(path + "/cpu.stat", O_RDONLY));
    } else {
      Fd tasks = SHEAF_TRY(open_file(path + "/tasks", O_WRONLY));
      open_.v1_tasks.push_back(std::move(tasks));
    }
  }
  if (!containment_.cpu.empty()) limit_cpus(limits.cpus);
  if (containment_.memory.empty()) return {};
  return is_v2(containment_.memory) ? limit_memory_v2(limits.memory_mib)
                                    : limit_memory_v1(limits.memory_mib);
}

Result<void> Cgroups::limit_memory_v1(std::optional<std::int64_t> mib) {
  const std::string path = path_in(containment_.memory);
  if (mib) {
    const std::string bytes = std::to_string(*mib * kMiB);
    SHEAF_TRY(write_setting(path + "/memory.limit_in_bytes", bytes));
    // The first is missing where the kernel keeps no account of swap.
    try_setting(path + "/memory.memsw.limit_in_bytes", bytes);
    try_setting(path + "/memory.swappiness", "0");
  }
  open_.memory_stat = SHEAF_TRY(open_file(path + "/memory.stat", O_RDONLY));
  open_.memory_usage = SHEAF_TRY(open_file(path + "/memory.usage_in_bytes", O_RDONLY));
  open_.oom_count = SHEAF_TRY(open_file(path + "/memory.oom_control", O_RDONLY));
  // Without the alarm, the next sample notices the kill.
  open_.oom_alarm = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  try_setting(path + "/cgroup.event_control",
              std::to_string(oom_alarm()) + " " + std::to_string(open_.oom_count.get()));
  return {};
}

Result<void> Cgroups::limit_memory_v2(std::optional<std::int64_t> mib) {
  // If the controller has been taken away since the agent started, sampling takes over.
  if (!try_setting(containment_.memory + "/cgroup.subtree_control", "+memory")) return {};
  const std::string path = path_in(containment_.memory);
  if (mib) {
    SHEAF_TRY(write_setting(path + "/memory.max", std::to_string(*mib * kMiB)));
    try_setting(path + "/memory.swap.max", "0");
  }
  try_setting(path + "/memory.oom.group", "1");
  open_.memory_stat = SHEAF_TRY(open_file(path + "/memory.stat", O_RDONLY));
  open_.memory_usage = SHEAF_TRY(open_file(path + "/memory.current", O_RDONLY));
  open_.oom_count = SHEAF_TRY(open_file(path + "/memory.events", O_RDONLY));
  return {};
}

// A kernel may be built without quotas, and version 1 refuses one that is above an ancestor's.
void Cgroups::limit_cpus(int cpus) {
  const std::string path = path_in(containment_.cpu);
  const std::string quota = std::to_string(cpus * kCpuPeriodUs);
  // A cgroup competes by its own weight, however nice its processes are. Linux 5.15 brought the
  // first.
  if (containment_.is_idle && !try_setting(containment_.cpu + "/cpu.idle", "1")) {
    is_v2(containment_.cpu) ? try_setting(containment_.cpu + "/cpu.weight", "1")
                            : try_setting(containment_.cpu + "/cpu.shares", "2");
  }
  if (!is_v2(containment_.cpu)) {
    try_setting(path + "/cpu.cfs_quota_us", quota);
  } else if (try_setting(containment_.cpu + "/cgroup.subtree_control", "+cpu")) {
    try_setting(path + "/cpu.max", quota);
  }
}

void Cgroups::remove() {
  open_ = {};
  retire();
  cpu_latest_us_ = 0;
  for (const std::string& parent : parents()) remove_with_children(path_in(parent));
}

pid_t Cgroups::fork_inside() {
  if (open_.unified) {
    // Moving a process through cgroup.procs can wait for an RCU grace period: tens of milliseconds.
    clone_args arguments{.flags = CLONE_INTO_CGROUP,
                         .exit_signal = SIGCHLD,
                         .cgroup = static_cast<std::uint64_t>(open_.unified.get())};
    born_inside_ = true;
    const auto pid = static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
    if (pid >= 0) return pid;
  }
  // Kernels before 5.7 cannot do that, and some containers forbid it.
  born_inside_ = false;
  return fork();
}

Result<void> Cgroups::join() const {
  if (open_.unified && !born_inside_) {
    SHEAF_TRY(write_setting(path_in(containment_.unified) + "/cgroup.procs", "0"));
  }
  // A thread that moves itself does not wait for that grace period.
  for (const Fd& tasks : open_.v1_tasks) SHEAF_TRY(write_all(tasks.get(), "0", "a cgroup's tasks"));
  return {};
}

bool Cgroups::set_frozen(bool frozen) {
  retire();
  return open_.unified &&
         try_setting(path_in(containment_.unified) + "/cgroup.freeze", frozen ? "1" : "0");
}

void Cgroups::kill() {
  // Some kernels go on to kill each process that is cloned into a cgroup that was once killed.
  retire();
  if (containment_.unified.empty()) return;
  try_setting(path_in(containment_.unified) + "/cgroup.kill", "1");
}

std::optional<std::vector<pid_t>> Cgroups::members() const {
  const std::vector<std::string> all = parents();
  if (all.empty()) return std::nullopt;
  return members_of(path_in(all.front()));
}

std::optional<Memory> Cgroups::memory() const {
  if (!limits_memory()) return std::nullopt;
  const std::string stat = reread(open_.memory_stat);
  const auto kib = [&](const char* v2, const char* v1) {
    return field_of(stat, is_v2(containment_.memory) ? v2 : v1).value_or(0) / kKiB;
  };
  return Memory{.held_kib = kib("anon", "total_rss") + kib("shmem", "total_shmem"),
                .mapped_kib = kib("file_mapped", "total_mapped_file")};
}

bool Cgroups::oom_killed() const { return field_of(reread(open_.oom_count), "oom_kill") > 0; }

std::optional<Duration> Cgroups::cpu_time() {
  const auto total = field_of(reread(open_.cpu_stat), "usage_usec");
  if (!total) return std::nullopt;
  cpu_latest_us_ = *total;
  return std::chrono::round<Duration>(std::chrono::microseconds(*total - cpu_before_us_));
}

}  // namespace sheaf::keeper
