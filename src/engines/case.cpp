#include "engines/case.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "base/node_names.h"
#include "base/size.h"
#include "base/text.h"
#include "model/limits.h"
#include "model/taming.h"

namespace sheaf::engines {
namespace {

using namespace std::chrono_literals;
using spool::Claimant;

constexpr Duration kRetry = 2s;
constexpr int kMostDoublings = 4;
// An engine's accounting may be written this long after a job's end.
constexpr Seconds kVerdictPatience{20};
constexpr std::chrono::minutes kLongestVerdictPatience{10};
// An engine's clock starts before the keeper's.
constexpr Seconds kHeadStart{5};
// For a keeper to find a stop order, and beyond its grace to send the results.
constexpr Seconds kStopPatience{30};
constexpr std::size_t kLongestMessage = 2 * kKiB;

// Whoever can write to the folder can write anything there, but may harm only their own job.
Outcome believable(Outcome outcome) {
  if (outcome.reason && outcome.reason != Reason::engine &&
      (outcome.reason < Reason::exit_code || outcome.reason > Reason::cancelled)) {
    outcome.reason = Reason::lost;
  }
  outcome.message = printable(outcome.message.substr(0, kLongestMessage));
  outcome.delivered = false;
  return outcome;
}

bool may_pass(const Error& error) {
  return error.code == ErrorCode::unreachable || error.code == ErrorCode::storage ||
         error.code == ErrorCode::system;
}

// Tighter than tame(), since a job can write these itself.
Usage believable(const Usage& usage) {
  const auto within = [](Duration time) { return std::clamp<Duration>(time, {}, kMaxTime); };
  return {within(usage.run_time), within(usage.cpu_time),
          std::clamp<std::int64_t>(usage.peak_memory_kib, 0, kMaxMib)};
}

}  // namespace

Case::Case(Terms terms, const Orders& orders, const Lodging& lodging, Moment now)
    : terms_(std::move(terms)),
      is_recalled_(lodging.recalled),
      wait_{lodging.id},
      settled_at_(now),
      heard_at_(now) {
  if (!lodging.queued) claimant_ = Claimant::keeper;
  if (!lodging.queued || !lodging.id.empty()) stage_ = Stage::lodged;
  engine_has_it_ = stage_ == Stage::lodged;
  if (lodging.queued) engine_suspends_ = false;
  steer(orders, now);
}

void Case::steer(const Orders& orders, Moment now) {
  steering_.orders = orders;
  if (!orders.stop || stopped_at_) return;
  stopped_at_ = now;
  retry_at_ = {};
}

void Case::sighted(Sighting sighting, Moment now, Instant wall) {
  if (!sighting.is_there || outcome_) return;
  last_words_ = printable(sighting.last_words);
  // A claim is for good, even if somebody removes its file.
  if (claimant_ == Claimant::nobody && sighting.claimant != Claimant::nobody) {
    claimant_ = sighting.claimant;
    heard_at_ = now;
    if (claimant_ == Claimant::keeper) {
      stage_ = Stage::lodged;
      settled_at_ = now;
      absences_ = 0;
      engine_has_it_ = true;
    }
  }
  if (claimant_ == Claimant::keeper && sighting.report && !report_.outcome) {
    take_report(*std::move(sighting.report), now, wall);
  }
}

void Case::take_report(spool::Report report, Moment now, Instant wall) {
  tame(report);
  if (report.beat != report_.beat || report.outcome) heard_at_ = now;
  // A keeper that has died leaves its last report, which shows nothing of the time since.
  if (report.beat != report_.beat && report_.beat != 0 && !report.outcome)
    seen_running_ = wall - 1s;
  std::erase_if(report.nodes, [](const std::string& name) { return !is_node_name(name); });
  report.nodes.resize(std::min(report.nodes.size(), static_cast<std::size_t>(terms_.nodes)));
  if (report.nodes.empty()) report.nodes = {terms_.engine};
  report.usage = believable(report.usage);
  report.peek = believable(std::move(report.peek));
  if (report.outcome) {
    report.outcome = believable(*std::move(report.outcome));
    report.outcome->usage = believable(report.outcome->usage);
    report.outcome->end_time = std::max(report.outcome->end_time, seen_running_);
  }
  report_ = std::move(report);
}

void Case::polled(const Job* job, Moment began, bool is_shaken) {
  if (stage_ != Stage::lodged || began < settled_at_) return;
  const Phase phase = job != nullptr ? job->phase : Phase::ended;
  const bool waits = phase == Phase::waiting || phase == Phase::held;
  engine_has_it_ = phase != Phase::ended;
  if (job != nullptr) {
    wait_ = {job->id, waits ? printable(job->reason) : "", waits ? job->start : std::nullopt};
    trouble_.reset();
  }
  if (phase == Phase::suspended && std::exchange(resume_has_failed_, false))
    engine_suspends_ = true;
  // One that has started and waits again has been evicted, and would find its claim taken.
  const bool is_evicted = waits && claimant_ == Claimant::keeper;
  if (phase < Phase::broken && !is_evicted) {
    absences_ = 0;
    verdict_.reset();
    return;
  }
  if (++absences_ <= 2) absent_since_ = began;
  if (job == nullptr) return;
  verdict_ = *job;
  const bool has_own_end = report_.outcome && report_.outcome->reason != Reason::cancelled;
  if (is_shaken && !has_own_end && job->ending <= Ending::removed) {
    verdict_->ending = Ending::evicted;
  }
  if (!is_evicted) return;
  verdict_->ending = Ending::evicted;
  verdict_->reason = "it was put back in the queue";
}

void Case::finished(Step step, const Result<Reply>& result, Moment now) {
  if (step == Step::prepare) {
    prepared(result, now);
  } else if (step == Step::submit) {
    stage_ = Stage::lodged;
    settled_at_ = now;
    if (!result) trouble_ = result.error();
    if (result) wait_ = {.id = result->id, .start = result->estimate};
    if (result && !result->done) is_recalled_ = true;
    engine_has_it_ = !result || result->done;
  } else if (step == Step::claim && result) {
    if (claimant_ == Claimant::nobody) {
      sighted({true, result->done ? Claimant::site : Claimant::keeper, {}, last_words_}, now, {});
    }
  } else if (step == Step::suspend || step == Step::resume) {
    // An engine that will not leaves its clock running, which is no reason to ask again.
    engine_suspends_ = step == Step::suspend;
    resume_has_failed_ = step == Step::resume && !result;
  } else if (step == Step::cancel) {
    engine_has_it_ = false;
    stopped_at_ = stopped_at_ ? std::optional(now) : std::nullopt;
  } else if (step == Step::report) {
    is_reported_ = true;
  } else if (!result) {
    steered_.reset();
    retry_at_ = now + kRetry;
    ++failures_;
  } else {
    failures_ = 0;
  }
}

void Case::prepared(const Result<Reply>& result, Moment now) {
  settled_at_ = now;
  if (stage_ != Stage::new_here) return;
  wait_.reason = result ? "" : printable(result.error().message);
  if (result) {
    failures_ = 0;
    // A folder that was there already may have been submitted.
    stage_ = result->done ? Stage::prepared : Stage::lodged;
    return;
  }
  if (!may_pass(result.error())) trouble_ = result.error();
  if (!is_recalled_ && !steering_.orders.stop) {
    retry_at_ = now + kRetry * (1 << std::min(failures_++, kMostDoublings));
  }
}

void Case::collected(const Result<Digest>& results, Moment now) {
  if (!report_.outcome) return;
  if (!results && may_pass(results.error()) && !steering_.orders.stop) {
    retry_at_ = now + kRetry;
  } else if (!results && complaint_.empty()) {
    complaint_ = "its results were refused: " + results.error().message;
  } else {
    report_.outcome->results = results.value_or("");
    is_collected_ = true;
  }
}

Step Case::next(Moment now, Instant wall, bool engine_answers) {
  if (now < retry_at_) return Step::wait;
  if (!outcome_) {
    // With the spool out of order, only the engine can stop it.
    if (steering_.orders.stop && failures_ > 0 && engine_has_it_ && engine_answers)
      return Step::cancel;
    // What has never been submitted needs no claim, which the same trouble might prevent.
    const bool is_unsent =
        terms_.is_fresh && stage_ != Stage::lodged && claimant_ == Claimant::nobody;
    if (is_unsent && while_unclaimed(engine_answers) == Step::claim) claimant_ = Claimant::site;
    if (claimant_ == Claimant::site) outcome_ = unstarted(wall);
    const Step step = outcome_                        ? Step::wait
                      : claimant_ == Claimant::nobody ? while_unclaimed(engine_answers)
                      : report_.outcome               ? after_run(now, engine_answers)
                                                      : while_running(now, wall, engine_answers);
    if (!outcome_) return step;
  }
  // A job that has ended by itself leaves the engine by itself.
  const bool lingers = engine_has_it_ && engine_answers && (!report_.outcome || absences_ > 0);
  // Whoever cancels a job expects to find it gone from the engine afterwards.
  if (lingers && (is_reported_ || is_recalled_ || steering_.orders.stop)) return Step::cancel;
  return is_reported_ ? Step::wait : Step::report;
}

Step Case::while_unclaimed(bool engine_answers) const {
  // One absence may come of a poll that has crossed its start, or its entry in the accounts.
  const bool is_gone = absences_ > (wait_.id.empty() || verdict_ ? 0 : 1);
  const bool is_unwanted = steering_.orders.stop || is_recalled_;
  if (is_gone || is_unwanted || (trouble_ && stage_ == Stage::new_here)) return Step::claim;
  if (stage_ == Stage::new_here) return Step::prepare;
  return stage_ == Stage::prepared && engine_answers ? Step::submit : Step::wait;
}

// The engine's word alone will not do: it may have lost sight of a job that carries on. Nor will
// the time alone: the outcome may be in a spool that cannot be read just now.
bool Case::has_fallen_silent(Moment now) const {
  const Moment deadline = heard_at_ + (verdict_ ? spool::kBeat + 2s : terms_.silence);
  const Moment known = steering_.orders.stop ? now : looked_at_;
  return absences_ > 1 && known >= std::max(deadline, absent_since_);
}

Step Case::while_running(Moment now, Instant wall, bool engine_answers) {
  const Orders& orders = steering_.orders;
  if (has_fallen_silent(now)) {
    Outcome outcome{.end_time = wall, .usage = report_.usage};
    if (has_started()) outcome.end_time = std::max(report_.start_time, seen_running_);
    if (!has_started()) report_.nodes = {terms_.engine};
    outcome_ = by_the_engine(std::move(outcome));
    return Step::wait;
  }
  if (engine_suspends_.value_or(report_.suspended) && !orders.suspend && engine_answers) {
    return Step::resume;
  }
  if (steered_ != steering_) {
    const bool is_as_prepared = !steered_ && steering_ == spool::Steering{{terms_.limit}} &&
                                engine_suspends_.has_value() && !report_.suspended;
    steered_ = steering_;
    if (!is_as_prepared) return Step::steer;
  }
  if (!engine_answers) return Step::wait;
  // Only once the keeper has stopped its own clock, since the engine may stop the keeper too.
  if (orders.suspend && report_.suspended && engine_suspends_ != true) return Step::suspend;
  if (stopped_at_ && engine_has_it_ &&
      now >= std::max(*stopped_at_, heard_at_) + terms_.grace + kStopPatience) {
    return Step::cancel;
  }
  return Step::wait;
}

// By a signal that may have been the engine's, so that its reason is worth waiting for.
bool Case::was_killed() const {
  if (!report_.outcome || steering_.orders.stop) return false;
  const Outcome& outcome = *report_.outcome;
  const bool is_plain = outcome.reason == Reason::signal || outcome.reason == Reason::exit_code;
  return outcome.reason == Reason::cancelled ||
         (is_plain && (outcome.exit_code == 128 + SIGKILL || outcome.exit_code == 128 + SIGTERM));
}

bool Case::wants_aftermath() const {
  return !outcome_ && !verdict_ && (absences_ > 0 || was_killed());
}

bool Case::awaits_verdict(const Outcome& outcome, Moment now, bool engine_answers) const {
  if (verdict_) return false;
  const bool is_soon = now < heard_at_ + std::min(kVerdictPatience, terms_.silence);
  if (outcome.reason != Reason::cancelled) return engine_answers && is_soon;
  if (terms_.limit && outcome.usage.run_time + kHeadStart >= *terms_.limit) return false;
  // Whether it runs again hangs on this, so the engine must have been asked, however slow it is.
  return is_soon || (absences_ < 2 && now < heard_at_ + kLongestVerdictPatience);
}

Step Case::after_run(Moment now, bool engine_answers) {
  Outcome outcome = report_.outcome.value_or(Outcome{});
  if (!outcome.results.empty() && !is_collected_) return Step::collect;
  if (was_killed()) {
    if (awaits_verdict(outcome, now, engine_answers)) return Step::wait;
    if (outcome.reason == Reason::cancelled || (verdict_ && verdict_->ending != Ending::other)) {
      outcome = by_the_engine(std::move(outcome));
    }
  }
  if (!complaint_.empty()) add_complaint(outcome, complaint_);
  outcome_ = std::move(outcome);
  return Step::wait;
}

Outcome Case::by_the_engine(Outcome outcome) const {
  Ending ending = verdict_ ? verdict_->ending : Ending::evicted;
  const bool is_unexplained = !verdict_ || ending == Ending::other || ending == Ending::removed;
  if (is_unexplained && terms_.limit && report_.outcome &&
      outcome.usage.run_time + kHeadStart >= *terms_.limit) {
    ending = Ending::time_limit;
  }
  const std::string words = verdict_ ? printable(verdict_->reason) : "";
  outcome.message = words.empty() ? fmt::format("engine {} has lost it", terms_.engine)
                                  : fmt::format("engine {} ended it: {}", terms_.engine, words);
  if (steering_.orders.stop) {
    outcome.reason = Reason::cancelled;
  } else if (ending == Ending::time_limit) {
    outcome.reason = Reason::time_limit;
    if (terms_.limit) outcome.message = "reached its time limit of " + in_words(*terms_.limit);
  } else {
    outcome.reason = ending == Ending::out_of_memory ? Reason::out_of_memory
                     : ending == Ending::evicted     ? Reason::lost
                                                     : Reason::engine;
  }
  return outcome;
}

Outcome Case::unstarted(Instant wall) const {
  const auto because = [&](Reason reason, const std::string& what) {
    return Outcome{reason, fmt::format("engine {} {}", terms_.engine, what), {}, wall};
  };
  if (trouble_ && stage_ == Stage::new_here) {
    return because(Reason::forgotten, "could not be given it: " + trouble_->message);
  }
  if (trouble_ && trouble_->code == ErrorCode::invalid) {
    return because(Reason::refused, "refused it: " + trouble_->message);
  }
  if (verdict_ && verdict_->ending != Ending::evicted) {
    const std::string words = "ended it before it began: " + printable(verdict_->reason);
    if (verdict_->ending == Ending::removed) return because(Reason::engine, words);
    return because(
        Reason::refused,
        words + "; " + (last_words_.empty() ? "can its nodes see the spool?" : last_words_));
  }
  if (absences_ > 0 && !wait_.id.empty()) return because(Reason::forgotten, "has lost it");
  return {Reason::withdrawn, trouble_ ? trouble_->message : "", {}, wall};
}

}  // namespace sheaf::engines
