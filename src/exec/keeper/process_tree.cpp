#include "exec/keeper/process_tree.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <tuple>

#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

std::chrono::microseconds length_of(const timeval& time) {
  return Seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);
}

// Looking through all of /proc takes milliseconds, but a kernel may be built without this file.
bool is_only_child(pid_t child) {
  const std::string listed = text_of("/proc/thread-self/children");
  return listed.empty() ? descendants().size() <= 1 : trim(listed) == std::to_string(child);
}

}  // namespace

std::vector<Process> ProcessTree::members() const {
  std::vector<Process> all = descendants();
  std::erase_if(all, [&](const Process& process) { return process.pid == porter_; });
  return all;
}

// Queued, by which `sheaf run` knows that its ranks have had it too.
void ProcessTree::signal_all(int number) const {
  for (const Process& process : members()) sigqueue(process.pid, number, {});
}

void ProcessTree::reap() {
  while (true) {
    int status = 0;
    rusage usage{};
    const pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &usage);
    empty_ = pid < 0 || (pid == 0 && porter_ > 0 && first_status_ && is_only_child(porter_));
    if (pid <= 0) return;
    if (pid == porter_) {
      porter_ = 0;
      continue;
    }
    if (pid == first_ && !first_status_) first_status_ = status;
    reaped_cpu_time_ += length_of(usage.ru_utime) + length_of(usage.ru_stime);
    largest_resident_kib_ = std::max<std::int64_t>(largest_resident_kib_, usage.ru_maxrss);
  }
}

void ProcessTree::suspend() {
  frozen_ = cgroups_.set_frozen(true);
  if (frozen_) return;
  // A process may fork between being listed and being stopped.
  stopped_.clear();
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const Process& process : members()) {
      // What CRIU holds must not run on, or its files would be newer than its image.
      if (is_cradled_ && process.stopped) continue;
      if (stopped_.insert(process.pid).second && ::kill(process.pid, SIGSTOP) == 0)
        found_more = true;
    }
  }
}

void ProcessTree::resume() {
  if (frozen_) {
    frozen_ = !cgroups_.set_frozen(false);
    return;
  }
  // Children first, so that no shell wakes to find its child stopped.
  const std::vector<Process> all = members();
  std::for_each(all.rbegin(), all.rend(), [this](const Process& one) {
    if (!is_cradled_ || stopped_.contains(one.pid)) ::kill(one.pid, SIGCONT);
  });
}

void ProcessTree::terminate() {
  // Holding them still means that none is missed, and that what a handler starts is not hit.
  suspend();
  signal_all(SIGTERM);
  // Resuming would not wake one that something else had stopped.
  if (frozen_ || is_cradled_) signal_all(SIGCONT);
  resume();
}

void ProcessTree::kill() {
  // What dies along with a sandbox's pid 1 is reaped by nobody, so its time is counted now.
  std::ignore = cpu_time();
  cgroups_.kill();
  signal_all(SIGKILL);
}

pid_t ProcessTree::script() const {
  if (!is_cradled_) return first_;
  const std::vector<Process> all = members();
  const auto child_of = [&](pid_t parent) {
    const auto found = std::ranges::find_if(all, [&](const Process& it) {
      return it.parent == parent && name_of_process(it.pid) != "criu";
    });
    return found == all.end() ? parent : found->pid;
  };
  return child_of(child_of(first_));
}

bool ProcessTree::warn_handlers(const WarningSignal& signal) {
  const pid_t shell = script();
  std::vector<Process> handlers = members();
  std::erase_if(handlers, [&](const Process& process) {
    return (signal.shell_only && process.pid != shell) ||
           !handles_signal(process.pid, signal.number);
  });
  for (const Process& process : handlers) ::kill(process.pid, signal.number);
  return !handlers.empty();
}

void ProcessTree::warn(const WarningSignal& signal, bool spare_first) {
  const pid_t shell = script();
  if (signal.shell_only) {
    ::kill(shell, signal.number);
  } else if (!warn_handlers(signal)) {
    for (const Process& process : members()) {
      if (!spare_first || process.pid != shell) sigqueue(process.pid, signal.number, {});
    }
  }
}

std::vector<pid_t> ProcessTree::pids() const {
  if (auto listed = cgroups_.members()) return *std::move(listed);
  std::vector<pid_t> found;
  for (const Process& process : members()) found.push_back(process.pid);
  return found;
}

Memory ProcessTree::memory_from_proc() const {
  const std::vector<pid_t> all = pids();
  Memory memory = resident_memory(all);
  // Only a new peak is worth the cost of being exact. It must be seen twice, because pages count
  // double for the moment that a process is in vfork, or when one exits during the sample.
  for (int look = 0; look < 2 && all.size() > 1 && memory.held_kib > peak_.held_kib; ++look) {
    memory.held_kib = std::min(memory.held_kib, proportional_kib(all));
  }
  return memory;
}

void ProcessTree::sample_memory() {
  const std::optional<Memory> charged = cgroups_.memory();
  const Memory now = charged ? *charged : memory_from_proc();
  latest_kib_ = now.held_kib;
  peak_.held_kib = std::max(peak_.held_kib, now.held_kib);
  peak_.mapped_kib = std::max(peak_.mapped_kib, now.mapped_kib);
}

std::int64_t ProcessTree::estimated_peak_kib() const {
  return std::max(peak_.held_kib, largest_resident_kib_ - peak_.mapped_kib);
}

Duration ProcessTree::cpu_time() {
  if (const auto charged = cgroups_.cpu_time()) return *charged;
  auto sum = std::chrono::round<Duration>(reaped_cpu_time_);
  if (!empty_) {
    for (const Process& process : members()) sum += process.cpu_time;
  }
  // The time of a process whose parent ignores SIGCHLD vanishes with it.
  cpu_time_ = std::max(cpu_time_, sum);
  return cpu_time_;
}

}  // namespace sheaf::keeper
