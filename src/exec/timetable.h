// timetable.h: decides when an attempt is warned, ended, killed and sampled. Reads no clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "base/time.h"

namespace sheaf::keeper {

using Clock = std::chrono::steady_clock;
using Moment = Clock::time_point;
inline constexpr Moment kNever = Moment::max();

enum class Due : std::uint8_t {
  nothing,
  warning,
  // The warning was due before the job began, so it may not have set its handler yet. Warn only a
  // process that has; this comes up again each second until warned() is called.
  early_warning,
  time_limit,
  kill,  // Comes up again, ever more slowly, in case a process slipped through.
};

class Timetable {
 public:
  Timetable(Moment start, std::optional<Seconds> warn_before);

  void set_limit(std::optional<Seconds> limit, Moment now);
  void set_suspended(bool suspended, Moment now);
  void warned() { warning_at_.reset(); }
  // From now on only the kill is due. A second call can bring it forward, but not put it off.
  void kill_after(Duration patience, Moment now);

  [[nodiscard]] bool suspended() const { return !running_since_; }
  [[nodiscard]] Duration run_time(Moment now) const;
  [[nodiscard]] Moment next() const;
  [[nodiscard]] Due take_due(Moment now);

 private:
  std::optional<Seconds> warn_before_;
  std::optional<Moment> running_since_;
  Clock::duration banked_{};  // Running time before that.
  // These two are in running time.
  std::optional<Duration> limit_;
  std::optional<Duration> warning_at_;
  bool warning_is_early_ = false;
  Moment kill_at_ = kNever;
  Duration kill_gap_{20};
};

// Spaces out samples: closely at first, to see short jobs, and then ever more widely.
class Pace {
 public:
  Pace(Moment start, Duration widest) : widest_(widest) { restart(start); }

  void restart(Moment now);
  // Widens the gap further if that is needed to keep sampling within 2% of a CPU.
  void sampled(Moment now, Clock::duration cost);
  [[nodiscard]] Moment next() const { return next_; }

 private:
  Duration widest_;
  Duration gap_{};
  Moment next_;
};

}  // namespace sheaf::keeper
