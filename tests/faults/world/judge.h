// judge.h: holds what the sites say against what has really happened on the nodes.
#pragma once

#include <fmt/core.h>

#include <map>
#include <set>
#include <string>

#include "core/site_state.h"
#include "faults/world/agenda.h"
#include "faults/world/disk.h"
#include "faults/world/plot.h"

namespace sheaf::faults {

// For each user, at each site.
inline constexpr int kUserCpus = 6;

// Names a task throughout the grid: "a12_3".
[[nodiscard]] inline std::string task_name(const std::string& home, JobId job, TaskIndex task) {
  return fmt::format("{}{}_{}", home, raw(job), task);
}

class Judge {
 public:
  Judge(const Agenda& agenda, const Plot& plot) : agenda_(agenda), plot_(plot) {}

  [[nodiscard]] const Plot& plot() const { return plot_; }
  void note(std::string_view who, std::string_view what, std::uint64_t number = 0);
  void count(const std::string& kind) { ++verdict_.seen[kind]; }
  void breach(const std::string& what);
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

  // --- What users are told ---
  void queued(const std::string& site, JobId job, const Terms& terms);
  void reserved(const std::string& site, const ReservationView& view);

  // --- What nodes do. A run's name stands for its results. ---
  [[nodiscard]] std::string began(const std::string& task);
  void succeeded(const std::string& run, Duration run_time) { runs_.at(run).took = run_time; }

  // --- What sites do ---
  void stepped(const std::string& site, const core::SiteState& state);
  // For an attempt that a pass has just made.
  void placed(const core::SiteState& state, const AttemptRecord& attempt, Instant now);
  void stored(const std::string& site, const Disk& disk, std::span<const Change> changes);
  void restarted(const std::string& site, const core::SiteState& state, const Disk& disk);
  // Once faults have stopped and all has been given time.
  void check_slots(const std::map<std::string, const Disk*>& disks, Instant after);
  void check_end(const std::string& site, const core::SiteState& state, const Disk& disk,
                 Instant now);

 private:
  struct Run {
    std::string task;
    std::optional<Duration> took;  // If it has succeeded.
  };

  void check_result(const std::string& site, const Disk& disk, const TaskRecord& task);

  const Agenda& agenda_;
  Plot plot_;
  Verdict verdict_;
  std::set<std::pair<std::string, JobId>> queued_;
  std::map<std::pair<std::string, ReservationId>, ReservationView> reserved_;
  std::set<std::string> only_once_;
  std::map<std::string, int> starts_;
  std::map<std::string, Run> runs_;
  std::map<std::string, std::string> accepted_;  // Each task's run.
};

}  // namespace sheaf::faults
