// attempt.h: sees one attempt, or one step of it, from first process to outcome. Never blocks.
#pragma once

#include <cstdint>
#include <optional>

#include "exec/keeper/causes.h"
#include "exec/keeper/process_tree.h"
#include "exec/keeper/workplace.h"
#include "exec/protocol.h"
#include "exec/timetable.h"
#include "exec/tree_walk.h"

namespace sheaf::keeper {

// After the first process has exited, lets a filter such as `exec > >(tee log)` pass on the rest.
inline constexpr Duration kLinger{200};

class Attempt {
 public:
  // `porter` is a child of the keeper's that is no part of the attempt, or 0.
  Attempt(Workplace& workplace, Start start, pid_t first, Moment began, pid_t porter);

  // For a step that another follows.
  void keep_tmp() { keeps_tmp_ = true; }

  void steer(const Orders& orders);
  void signal(const WarningSignal& signal);
  // What is left after `patience` is killed. With a cause, all are told to end first.
  void end(const std::optional<Cause>& cause, Duration patience);
  // How long the other processes may outlast the first. The second brings their end forward too.
  void let_linger(Duration time) { linger_ = time; }
  void wind_up(Duration patience);
  void set_porter(pid_t porter) { processes_.set_porter(porter); }
  // Its limit and its run time count from now.
  void restart_clock();
  void on_child_exit();
  void on_oom_alarm();

  // Does what is due. Returns the outcome once nothing is left of the attempt.
  [[nodiscard]] std::optional<Outcome> advance();
  [[nodiscard]] Moment next_wake() const;

  [[nodiscard]] Usage usage();
  [[nodiscard]] Vitals vitals();
  [[nodiscard]] Duration run_time() const { return timetable_.run_time(Clock::now()); }
  [[nodiscard]] bool is_ending() const { return phase_ != Phase::running; }
  [[nodiscard]] const std::optional<Cause>& cause() const { return cause_; }
  [[nodiscard]] const ProcessTree& processes() const { return processes_; }

 private:
  enum class Phase : std::uint8_t {
    running,
    ending,       // Waiting for the processes to go.
    clearing,     // Removing TMPDIR.
    signing_off,  // A child is writing the last line.
    over,
  };

  void keep_time(Moment now);
  void watch_memory(Moment now);
  void watch_scratch(Moment now);
  [[nodiscard]] bool watches_scratch() const;
  [[nodiscard]] bool exceeds_scratch(const TreeWalk& walk) const;
  [[nodiscard]] Usage usage_at(Moment now);

  void end_at_once(Cause cause, Moment now);
  void begin_ending(Duration patience, Moment now);
  void note_all_gone(Moment now);
  void clear_scratch(Moment now);
  void settle_outcome();

  Workplace& workplace_;
  Start start_;
  ProcessTree processes_;
  Timetable timetable_;
  Pace memory_pace_;
  Pace scratch_pace_;
  Phase phase_ = Phase::running;
  bool keeps_tmp_ = false;
  Duration linger_ = kLinger;
  std::optional<Cause> cause_;  // The first reason that the keeper had to end it.
  std::optional<TreeWalk> walk_;
  Clock::duration walk_cost_{};
  pid_t last_line_writer_ = -1;
  Moment last_line_deadline_ = kNever;
  Outcome outcome_;
};

}  // namespace sheaf::keeper
