#include "exec/keeper/attempt.h"

#include <sys/eventfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "base/size.h"
#include "exec/cradle/cradle.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

constexpr Duration kLastLinePatience = 2s;
constexpr Duration kWidestGapToEnforce = 1s;
constexpr Duration kWidestGapToReport = 10s;
constexpr int kKilledExitCode = 128 + SIGKILL;

// In CPU time, which a busy machine does not inflate.
template <class Work>
Clock::duration cost_of(Work work) {
  const std::clock_t before = std::clock();
  work();
  return std::chrono::duration<std::clock_t, std::ratio<1, CLOCKS_PER_SEC>>(std::clock() - before);
}

std::optional<Seconds> warning_time(const Limits& limits) {
  return limits.signal ? std::optional(limits.signal->before) : std::nullopt;
}

}  // namespace

Attempt::Attempt(Workplace& workplace, Start start, pid_t first, Moment began, pid_t porter)
    : workplace_(workplace),
      start_(std::move(start)),
      processes_(first, workplace.cgroups, porter),
      timetable_(began, warning_time(start_.limits)),
      memory_pace_(began, start_.limits.memory_mib && !workplace.cgroups.limits_memory()
                              ? kWidestGapToEnforce
                              : kWidestGapToReport),
      scratch_pace_(began, kWidestGapToEnforce) {
  if (start_.limits.is_cradled()) processes_.note_cradle();
  steer(start_.orders);
}

void Attempt::steer(const Orders& orders) {
  const Moment now = Clock::now();
  if (orders.stop && orders.kill) {
    end(stopped_by(orders), 0s);
    if (phase_ == Phase::ending) timetable_.kill_after(0s, now);
  }
  if (phase_ != Phase::running) return;
  start_.orders = orders;
  std::optional<Seconds> left = orders.time_limit;
  if (left) left = std::max(*left - std::chrono::floor<Seconds>(start_.limits.spent), 0s);
  timetable_.set_limit(left, now);
  if (orders.stop) {
    end(stopped_by(orders), workplace_.setup.grace);
  } else if (orders.suspend != timetable_.suspended()) {
    timetable_.set_suspended(orders.suspend, now);
    workplace_.launcher.await_detachment();
    orders.suspend ? processes_.suspend() : processes_.resume();
  }
}

void Attempt::signal(const WarningSignal& signal) {
  if (phase_ > Phase::ending) return;
  // The shell of --wrap is spared like a script's, unless it has become its last command.
  const std::vector<std::string>& words = start_.invocation.arguments;
  const bool is_wrapped = words.size() > 2 && words[0] == "/bin/sh" && words[1] == "-c" &&
                          name_of_process(processes_.first()) == "sh";
  processes_.warn(signal, is_wrapped || !start_.invocation.interpreter.empty());
}

void Attempt::on_child_exit() {
  if (phase_ == Phase::signing_off) {
    if (waitpid(last_line_writer_, nullptr, WNOHANG) != 0) phase_ = Phase::over;
  } else if (phase_ <= Phase::ending) {
    processes_.reap();
    const Moment now = Clock::now();
    if (phase_ == Phase::running && processes_.first_status()) begin_ending(linger_, now);
    if (processes_.empty()) note_all_gone(now);
  }
}

void Attempt::on_oom_alarm() {
  eventfd_t count = 0;
  eventfd_read(workplace_.cgroups.oom_alarm(), &count);
  if (phase_ > Phase::ending) return;
  // The kernel may not have killed yet, and may not at all if the shortage is an ancestor's.
  const Moment now = Clock::now();
  watch_memory(now);
  memory_pace_.restart(now);
}

std::optional<Outcome> Attempt::advance() {
  const Moment now = Clock::now();
  if (phase_ <= Phase::ending) {
    if (!timetable_.suspended() && now >= memory_pace_.next()) watch_memory(now);
    if (watches_scratch() && now >= scratch_pace_.next()) watch_scratch(now);
    keep_time(now);
  }
  if (phase_ == Phase::clearing) clear_scratch(now);
  if (phase_ == Phase::signing_off && now >= last_line_deadline_) {
    kill(last_line_writer_, SIGKILL);
    phase_ = Phase::over;
  }
  return phase_ == Phase::over ? std::optional(outcome_) : std::nullopt;
}

Moment Attempt::next_wake() const {
  if (phase_ == Phase::signing_off) return last_line_deadline_;
  if (phase_ > Phase::ending) return {};
  return std::min({timetable_.next(), timetable_.suspended() ? kNever : memory_pace_.next(),
                   watches_scratch() ? scratch_pace_.next() : kNever});
}

Usage Attempt::usage() {
  if (phase_ > Phase::ending) return outcome_.usage;
  processes_.sample_memory();
  return usage_at(Clock::now());
}

Vitals Attempt::vitals() {
  const Duration cpu_time = usage().cpu_time;
  if (phase_ > Phase::ending) return {.cpu_time = cpu_time};
  const Hunger hunger = start_.tenancy.min_cpu_share ? hunger_of(processes_.pids()) : Hunger{};
  return {processes_.sampled_kib(), cpu_time, hunger.waited, hunger.is_runnable};
}

Usage Attempt::usage_at(Moment now) {
  std::int64_t peak_kib = processes_.estimated_peak_kib();
  if (start_.limits.memory_mib && workplace_.cgroups.limits_memory()) {
    // The kernel knows better than the estimate: never above the limit, and at it when it killed.
    const std::int64_t limit_kib = *start_.limits.memory_mib * kKiB;
    const bool reached = cause_ && cause_->reason == Reason::out_of_memory;
    peak_kib = reached ? limit_kib : std::min(peak_kib, limit_kib);
  }
  return {.run_time = timetable_.run_time(now),
          .cpu_time = processes_.cpu_time(),
          .peak_memory_kib = peak_kib};
}

void Attempt::keep_time(Moment now) {
  const std::optional<WarningSignal>& signal = start_.limits.signal;
  switch (timetable_.take_due(now)) {
    case Due::nothing:
      break;
    case Due::warning:
      if (signal) this->signal(*signal);
      break;
    case Due::early_warning:
      if (signal && processes_.warn_handlers(*signal)) timetable_.warned();
      break;
    case Due::time_limit:
      end(out_of_time(start_.orders.time_limit.value_or(0s)), workplace_.setup.grace);
      break;
    case Due::kill:
      processes_.kill();
      break;
  }
}

void Attempt::watch_memory(Moment now) {
  memory_pace_.sampled(now, cost_of([&] { processes_.sample_memory(); }));
  const std::optional<std::int64_t>& limit = start_.limits.memory_mib;
  const bool over = workplace_.cgroups.limits_memory()
                        ? workplace_.cgroups.oom_killed()
                        : limit && processes_.sampled_peak_kib() > *limit * kKiB;
  if (over) end_at_once(out_of_memory(start_.limits), now);
}

bool Attempt::watches_scratch() const {
  return start_.limits.tmp_mib && phase_ == Phase::running && !timetable_.suspended();
}

bool Attempt::exceeds_scratch(const TreeWalk& walk) const {
  return start_.limits.tmp_mib && walk.bytes() > *start_.limits.tmp_mib * kMiB;
}

void Attempt::watch_scratch(Moment now) {
  if (!walk_) {
    walk_.emplace(processes_.is_cradled() && start_.sandbox
                      ? start_.sandbox->directory + "/" + std::string(kCradleTmp)
                      : workplace_.folder.tmp(),
                  TreeWalk::Purpose::measure);
  }
  TreeWalk& walk = *walk_;
  bool finished = false;
  walk_cost_ += cost_of([&] { finished = walk.advance(); });
  if (exceeds_scratch(walk)) end_at_once(out_of_scratch(start_.limits), now);
  if (!finished) return;
  walk_.reset();
  scratch_pace_.sampled(now, std::exchange(walk_cost_, {}));
}

void Attempt::end(const std::optional<Cause>& cause, Duration patience) {
  if (phase_ != Phase::running) return;
  cause_ = cause;
  begin_ending(patience, Clock::now());
  if (cause) processes_.terminate();
}

void Attempt::wind_up(Duration patience) {
  if (phase_ <= Phase::ending) begin_ending(patience, Clock::now());
}

void Attempt::restart_clock() {
  if (phase_ == Phase::running) timetable_ = Timetable(Clock::now(), warning_time(start_.limits));
}

void Attempt::end_at_once(Cause cause, Moment now) {
  if (!cause_) cause_ = std::move(cause);
  begin_ending(0s, now);
}

void Attempt::begin_ending(Duration patience, Moment now) {
  phase_ = Phase::ending;
  timetable_.set_suspended(false, now);
  timetable_.kill_after(patience, now);
}

void Attempt::note_all_gone(Moment now) {
  if (workplace_.cgroups.oom_killed()) {
    if (!cause_) cause_ = out_of_memory(start_.limits);
    workplace_.cgroups.retire();
  }
  outcome_.end_time = wall_clock();
  outcome_.usage = usage_at(now);
  phase_ = Phase::clearing;
  walk_.reset();
  Folder& folder = workplace_.folder;
  if (keeps_tmp_) return folder.keep_tmp();
  if (!folder.recycle_tmp()) walk_.emplace(folder.tmp(), TreeWalk::Purpose::remove);
}

void Attempt::clear_scratch(Moment now) {
  if (walk_) {
    if (!walk_->advance()) return;
    if (!cause_ && exceeds_scratch(*walk_)) cause_ = out_of_scratch(start_.limits);
  }
  settle_outcome();
  phase_ = Phase::over;
  if (!cause_) return;
  last_line_writer_ = workplace_.launcher.write_last_line(
      start_.invocation,
      "sheaf: job " + start_.invocation.label + " was killed: " + cause_->message);
  last_line_deadline_ = now + kLastLinePatience;
  if (last_line_writer_ > 0) phase_ = Phase::signing_off;
}

void Attempt::settle_outcome() {
  const int status = processes_.first_status().value_or(0);
  outcome_.exit_code = exit_code_of(status);
  outcome_.task_log = workplace_.launcher.task_log();
  std::optional<Cause> cause = cause_;
  if (!cause) cause = workplace_.launcher.failure();
  if (!cause) cause = cause_of(status);
  if (!cause) return;
  outcome_.reason = cause->reason;
  outcome_.message = std::move(cause->message);
  if (outcome_.reason == Reason::out_of_memory) outcome_.exit_code = kKilledExitCode;
  if (outcome_.reason == Reason::node_fault) outcome_.exit_code.reset();
}

}  // namespace sheaf::keeper
