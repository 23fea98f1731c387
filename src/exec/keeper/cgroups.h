// cgroups.h: a keeper's own cgroups, one in each hierarchy that its Containment names.
//
// Making them takes longer than a short task runs, so they serve one attempt after another. Any of
// them may be missing, and with the subreaper all are: then a question gets no answer and a request
// is declined, and the caller falls back on signals and /proc.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/posix.h"
#include "exec/containment.h"
#include "exec/keeper/processes.h"
#include "model/execution.h"

namespace sheaf::keeper {

class Cgroups {
 public:
  // Only names them. They may be there already, left by a keeper that died.
  Cgroups(Containment containment, std::string name);
  Cgroups(const Cgroups&) = delete;
  Cgroups& operator=(const Cgroups&) = delete;
  ~Cgroups();

  // Readies them for an attempt, keeping those of the last one if it left no trace.
  [[nodiscard]] Result<void> prepare(const Limits& limits);

  // Has the next attempt get new ones.
  void retire() { reusable_for_.reset(); }

  // Like fork. The child must then call join.
  [[nodiscard]] pid_t fork_inside();
  [[nodiscard]] Result<void> join() const;

  [[nodiscard]] bool set_frozen(bool frozen);
  void kill();
  [[nodiscard]] std::optional<std::vector<pid_t>> members() const;

  [[nodiscard]] bool limits_memory() const { return static_cast<bool>(open_.memory_stat); }
  [[nodiscard]] std::optional<Memory> memory() const;
  [[nodiscard]] bool oom_killed() const;
  // An eventfd, or -1. It fires just before an OOM kill that would spare the other processes.
  [[nodiscard]] int oom_alarm() const { return open_.oom_alarm.get(); }

  // Since the last call of prepare, provided that this was called when the attempt before ended.
  [[nodiscard]] std::optional<Duration> cpu_time();

 private:
  struct Open {
    Fd unified;
    Fd cpu_stat;
    Fd memory_stat;
    Fd memory_usage;
    Fd oom_count;
    Fd oom_alarm;
    std::vector<Fd> v1_tasks;
  };

  [[nodiscard]] std::string path_in(const std::string& parent) const;
  [[nodiscard]] std::vector<std::string> parents() const;
  [[nodiscard]] bool is_v2(const std::string& parent) const;
  [[nodiscard]] bool can_serve(const Limits& limits) const;
  [[nodiscard]] Result<void> make(const Limits& limits);
  [[nodiscard]] Result<void> limit_memory_v1(std::optional<std::int64_t> mib);
  [[nodiscard]] Result<void> limit_memory_v2(std::optional<std::int64_t> mib);
  void limit_cpus(int cpus);
  void remove();

  Containment containment_;
  std::string name_;
  Open open_;
  std::optional<Limits> reusable_for_;
  bool born_inside_ = false;
  std::int64_t cpu_before_us_ = 0;
  std::int64_t cpu_latest_us_ = 0;
};

}  // namespace sheaf::keeper
