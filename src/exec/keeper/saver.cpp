#include "exec/keeper/saver.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "base/posix.h"
#include "exec/cradle/cradle.h"
#include "exec/keeper/causes.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

// The processes that save are not the keeper's children, so it has to look for their end.
constexpr Duration kCloseLook = 20ms;
constexpr Duration kSlowLook = 500ms;

}  // namespace

Saver::Saver(Start program, Staging* staging)
    : program_(std::move(program)),
      staging_(staging),
      how_(program_.limits.checkpoint.value_or(Checkpointing{})),
      due_(how_.every) {}

bool Saver::is_moving() const {
  const Orders& orders = program_.orders;
  return orders.stop && orders.save && !orders.kill;
}

Orders Saver::orders() const {
  Orders orders = program_.orders;
  if (is_moving() && phase_ != Phase::starting)
    orders = {.time_limit = orders.time_limit, .suspend = orders.suspend, .save = true};
  if (!orders.stop && is_packing()) orders.suspend = true;
  return orders;
}

void Saver::watch_over(Attempt& attempt, Rendezvous* rendezvous) {
  if (phase_ == Phase::starting) phase_ = Phase::running;
  if (phase_ == Phase::ending || is_packing() || attempt.cause()) return;
  const bool is_due = how_.every > 0s && attempt.run_time() >= due_ && !program_.orders.suspend &&
                      (staging_ == nullptr || !staging_->is_saving());
  if (how_.transparent) return watch_cradle(attempt, is_due);
  if (summons_ && summons_->have_all_exited()) return wind_up(attempt, kLinger);
  if (summons_) summons_->hold_shells();
  if (deadline_) {
    if (attempt.run_time() >= *deadline_) stop_waiting(attempt);
    return;
  }
  if (!attempt.is_ending() && (is_moving() || is_due)) summon(attempt, rendezvous);
}

void Saver::watch_cradle(Attempt& attempt, bool is_due) {
  if (attempt.is_ending()) return;
  const auto nudge = [&](Nudge what, Phase next) {
    sigqueue(attempt.processes().first(), kNudgeSignal, {.sival_int = static_cast<int>(what)});
    phase_ = next;
    due_ = attempt.run_time() + how_.every;
  };
  if (phase_ == Phase::released && !has_image()) phase_ = Phase::running;
  const bool is_whole = phase_ != Phase::running && phase_ != Phase::released && has_image();
  if (is_moving() && !deadline_) deadline_ = attempt.run_time() + how_.grace;
  if (is_moving() && (is_whole || attempt.run_time() >= deadline_)) {
    wind_up(attempt, 0s);
  } else if (phase_ == Phase::released || (phase_ == Phase::imaged && !is_moving())) {
    // Until the image has gone, since a signal that is still pending swallows the next.
    nudge(Nudge::go_on, Phase::released);
  } else if (is_moving()) {
    nudge(Nudge::save_or_die, Phase::signalled);
  } else if (is_whole) {
    send_files(attempt);
    phase_ = Phase::imaged;
  } else if (is_due) {
    nudge(Nudge::save, Phase::signalled);
  }
}

bool Saver::has_image() const {
  const std::filesystem::path mark =
      std::filesystem::path(program_.sandbox.value_or(Sandbox{}).directory) /
      checkpoint::kImageMark;
  const Result<Fd> folder = open_file(mark.parent_path(), O_PATH | O_DIRECTORY | O_NOFOLLOW);
  return folder &&
         faccessat(folder->get(), mark.filename().c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

void Saver::send_files(Attempt& attempt) {
  saved_ = earlier_.run_time + attempt.run_time();
  if (staging_ != nullptr) attempt.set_porter(staging_->save(*saved_));
}

void Saver::summon(Attempt& attempt, Rendezvous* rendezvous) {
  due_ = attempt.run_time() + how_.every;
  // Its other nodes could not be mustered again.
  if (!is_moving() && program_.invocation.seat.musters()) return stop_waiting(attempt);
  Summons summons(attempt.processes(), how_.signal);
  if (summons.empty()) return stop_waiting(attempt);
  if (rendezvous != nullptr) rendezvous->summon(how_.signal);
  deadline_ = attempt.run_time() + how_.grace;
  // If such a program exits now, it has finished.
  if (carries_on_ && !is_moving()) return summons.release_shells();
  summons_ = std::move(summons);
  attempt.let_linger(how_.grace);
  phase_ = Phase::signalled;
}

// Its files are taken as they are.
void Saver::stop_waiting(Attempt& attempt) {
  deadline_.reset();
  if (is_moving()) return wind_up(attempt, 0s);
  if (staging_ != nullptr || summons_ || carries_on_) send_files(attempt);
  due_ = attempt.run_time() + how_.every;
  // One that is only slow to exit must not be taken to have finished when it does.
  if (!summons_ || how_.signal == SIGTERM || how_.signal == SIGINT) return;
  summons_->release_shells();
  summons_.reset();
  carries_on_ = true;
  attempt.let_linger(kLinger);
  phase_ = Phase::running;
}

void Saver::wind_up(Attempt& attempt, Duration patience) {
  phase_ = Phase::ending;
  attempt.wind_up(patience);
}

Moment Saver::next_wake(const Attempt& attempt) const {
  if (phase_ == Phase::starting) return {};
  if (phase_ == Phase::ending || orders().suspend || attempt.cause()) return kNever;
  if (phase_ == Phase::imaged || phase_ == Phase::released) return Clock::now() + kCloseLook;
  if (phase_ == Phase::signalled) {
    const bool is_soon =
        deadline_ || (how_.transparent && attempt.run_time() < due_ - how_.every + 1s);
    return Clock::now() + (is_soon ? kCloseLook : kSlowLook);
  }
  if (deadline_ && !attempt.is_ending())
    return Clock::now() + (*deadline_ - attempt.run_time()) + 1ms;
  if (how_.every == 0s || attempt.is_ending() || (staging_ != nullptr && staging_->is_saving()))
    return kNever;
  return Clock::now() + (due_ - attempt.run_time()) + 1ms;
}

void Saver::program_ended(Outcome outcome) {
  const bool by_itself =
      !outcome.reason || outcome.reason == Reason::exit_code || outcome.reason == Reason::signal;
  // A cradle never ends by itself for having saved, and is killed if it cannot.
  const bool was_asked = phase_ == Phase::ending ||
                         (phase_ == Phase::signalled &&
                          (!how_.transparent || (is_moving() && outcome.reason == Reason::signal)));
  // In place, nothing shows that a program which was never signalled has left anything.
  const bool has_saved =
      how_.transparent ? has_image() : staging_ != nullptr || summons_ || carries_on_;
  phase_ = Phase::ended;
  summons_.reset();
  deadline_.reset();
  program_.limits.spent += outcome.usage.run_time;
  add_usage(outcome.usage);
  earlier_ = outcome.usage;
  if (!by_itself || !was_asked) {
    outcome_ = std::move(outcome);
    return;
  }
  if (has_saved) saved_ = earlier_.run_time;
  if (staging_ != nullptr && !program_.orders.stop && !staging_->is_saving())
    staging_->save(earlier_.run_time);
}

Saver::Next Saver::advance() {
  if (phase_ != Phase::ended) return {};
  if (!outcome_ && program_.orders.stop) {
    outcome_ = bare_outcome(stopped_by(program_.orders));
    outcome_->usage = earlier_;
    if (is_moving() && saved_ == earlier_.run_time)
      outcome_->message += ", after it had saved its work";
  } else if (outcome_ && saved_ == earlier_.run_time) {
    // That would say that its files are a checkpoint as they are now.
    saved_.reset();
  }
  if (outcome_) {
    outcome_->saved = saved_;
    return *std::move(outcome_);
  }
  if (is_packing()) return {};
  phase_ = Phase::starting;
  due_ = how_.every;
  program_.invocation.append = true;
  return program_;
}

void Saver::add_usage(Usage& usage) const {
  usage.run_time += earlier_.run_time;
  usage.add_work(earlier_);
}

}  // namespace sheaf::keeper
