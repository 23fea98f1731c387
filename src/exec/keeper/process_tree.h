// process_tree.h: the processes of one attempt: reaps, signals and measures them.
//
// The keeper is a subreaper, so every process of the attempt stays its descendant, however it
// detaches, and the attempt is over exactly when the keeper has no children but its porter.
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "exec/keeper/cgroups.h"
#include "model/execution.h"

namespace sheaf::keeper {

class ProcessTree {
 public:
  ProcessTree(pid_t first, Cgroups& cgroups, pid_t porter)
      : first_(first), porter_(porter), cgroups_(cgroups) {}

  void reap();
  void note_cradle() { is_cradled_ = true; }
  [[nodiscard]] bool is_cradled() const { return is_cradled_; }
  void set_porter(pid_t porter) { porter_ = porter; }
  [[nodiscard]] pid_t first() const { return first_; }
  // Parents come before their children.
  [[nodiscard]] std::vector<Process> members() const;
  // As waitpid gives it.
  [[nodiscard]] std::optional<int> first_status() const { return first_status_; }
  [[nodiscard]] bool empty() const { return empty_; }
  [[nodiscard]] std::vector<pid_t> pids() const;

  void suspend();
  void resume();
  // Resumes them too.
  void terminate();
  void kill();
  // Returns whether any process handles the signal, and sends nothing otherwise.
  bool warn_handlers(const WarningSignal& signal);
  void warn(const WarningSignal& signal, bool spare_first);

  void sample_memory();
  [[nodiscard]] std::int64_t sampled_kib() const { return latest_kib_; }
  // The most that the processes were seen to hold together.
  [[nodiscard]] std::int64_t sampled_peak_kib() const { return peak_.held_kib; }
  // Also knows of a single process's peak between samples, but less exactly.
  [[nodiscard]] std::int64_t estimated_peak_kib() const;
  [[nodiscard]] Duration cpu_time();

 private:
  // The process that runs the job's own script or command.
  [[nodiscard]] pid_t script() const;
  void signal_all(int number) const;
  [[nodiscard]] Memory memory_from_proc() const;

  pid_t first_;
  pid_t porter_;  // It has no children. 0 for none.
  Cgroups& cgroups_;
  std::optional<int> first_status_;
  bool empty_ = false;
  bool is_cradled_ = false;
  bool frozen_ = false;
  std::unordered_set<pid_t> stopped_;  // By suspend(), where there is no freezer.
  Memory peak_;
  std::int64_t latest_kib_ = 0;
  std::int64_t largest_resident_kib_ = 0;
  std::chrono::microseconds reaped_cpu_time_{};
  Duration cpu_time_{};
};

}  // namespace sheaf::keeper
