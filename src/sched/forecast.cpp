#include "sched/forecast.h"

#include <algorithm>

#include "sched/pass.h"

namespace sheaf::sched {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostJobs = 20'000;
constexpr std::int64_t kMostEffort = 400'000;  // About a tenth of a second.
constexpr std::int64_t kEffortOfAPass = 10;

class Forecaster {
 public:
  Forecaster(Board board, AttemptId last_attempt, Instant now)
      : board_(std::move(board)), last_attempt_(last_attempt), now_(now) {
    for (const auto& [attempt, tenant] : board_.tenants()) expect(attempt);
    for (const auto& [profile, shape] : board_.backlog.shapes()) jobs_ += shape.ready.size();
  }

  Forecast run() {
    for (std::int64_t effort = 0; effort < kMostEffort && starts_.size() < jobs_;) {
      const Decisions decisions = run_pass(board_, last_attempt_, now_);
      effort += kEffortOfAPass + decisions.effort + std::ssize(board_.hosts);
      for (const Placement& placement : decisions.placements) {
        const Instant start = placement.expected.value_or(now_);
        if (start < kNoEnd) starts_.try_emplace(placement.job, start);
        expect(placement.attempt);
      }
      for (const AttemptId attempt : decisions.resumptions) expect(attempt);
      for (const Clearing& clearing : decisions.clearings) expect(clearing.attempt);
      for (const Ousting& ousting : decisions.requeues) expect(ousting.attempt);
      for (const Ousting& ousting : decisions.suspensions) expect(ousting.attempt);
      if (!move_on(decisions.wake)) break;
    }
    return std::move(starts_);
  }

 private:
  void expect(AttemptId attempt) {
    if (const auto old = end_of_.extract(attempt)) ends_.erase({old.mapped(), attempt});
    if (const auto end = expected_end(board_, board_.tenants().at(attempt), now_)) {
      end_of_.emplace(attempt, *end);
      ends_.emplace(*end, attempt);
    }
  }

  bool move_on(std::optional<Instant> wake) {
    if (ends_.empty() && !wake) return false;
    now_ = std::min(ends_.empty() ? kForever : ends_.begin()->first, wake.value_or(kForever));
    while (!ends_.empty() && ends_.begin()->first <= now_) {
      const AttemptId attempt = ends_.extract(ends_.begin()).value().second;
      end_of_.erase(attempt);
      const Tenant ended = board_.release(attempt);
      if (!ended.leaving) board_.charge(ended, now_);
    }
    return now_ < kNoEnd;
  }

  Board board_;
  AttemptId last_attempt_;
  Instant now_;
  std::size_t jobs_ = 0;
  std::set<std::pair<Instant, AttemptId>> ends_;
  std::map<AttemptId, Instant> end_of_;
  Forecast starts_;
};

}  // namespace

std::optional<Instant> expected_end(const Books& books, const Tenant& tenant, Instant now) {
  if (tenant.leaving && !tenant.queued) return now;
  if (tenant.suspended || tenant.queued) return std::nullopt;
  const Instant limit = tenant.holds.front().second.until;
  const Habits& habits = books.person_of(tenant.party).habits;
  if (std::exchange(tenant.predicted_at, habits.lessons()) != habits.lessons()) {
    tenant.prediction = habits.predict(tenant.kind);
  }
  const Prediction& prediction = tenant.prediction;
  Instant end = prediction.informed ? tenant.since + prediction.time : limit;
  // One that has outrun its prediction tends to go on in proportion.
  if (end <= now) end = now + std::max<Duration>((now - tenant.since) / 2, 1s);
  end = std::min(end, std::max(limit, now));
  return end < kNoEnd ? std::optional(end) : std::nullopt;
}

Instant likely_end(const Books& books, const Tenant& tenant, Instant now) {
  if (const auto end = expected_end(books, tenant, now)) return *end;
  const Duration guess = books.person_of(tenant.party).habits.predict(tenant.kind).time;
  return now + std::max(guess, now - tenant.since);
}

Board copy_for_forecast(const Board& board) {
  const std::size_t shapes = std::max<std::size_t>(board.backlog.shapes().size(), 1);
  return {Books{board}, Backlog(board.backlog, std::max<std::size_t>(kMostJobs / shapes, 1))};
}

Forecast forecast(Board board, AttemptId last_attempt, Instant now) {
  return Forecaster(std::move(board), last_attempt, now).run();
}

}  // namespace sheaf::sched
