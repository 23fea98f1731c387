// An attempt against an engine and a site that both misbehave at random.
#include "engines/case.h"

#include <gmock/gmock.h>

#include <random>

namespace sheaf::engines {
namespace {

using namespace std::chrono_literals;
using spool::Claimant;

class World {
 public:
  explicit World(unsigned seed) : random_(seed) {}

  // Gives what the site is told in the end.
  std::optional<Outcome> play() {
    for (int turn = 0; turn < 2000; ++turn) {
      is_rough_ = turn < 60;
      now_ += 1s;
      work_engine();
      if (mishap(15)) case_ = Case(terms(false), {}, {}, now_);
      if (mishap(60)) case_.recall();
      if (mishap(20)) is_spool_away_ = true;
      is_spool_away_ = is_spool_away_ && turn < 150;
      if (!is_spool_away_) {
        case_.sighted({has_folder_, claimant_, report_}, now_, {});
        case_.looked(now_);
      }
      if (!mishap(2)) poll();
      const Step step = case_.next(now_, {}, !mishap(10));
      if (step == Step::report) return case_.outcome();
      if (step != Step::wait) case_.finished(step, take(step), now_);
    }
    return std::nullopt;
  }

  // Whatever is still on its way lands, and starts.
  void settle() {
    if (in_flight_ + waiting_ > 0 && has_folder_ && claimant_ == Claimant::nobody) ++runs;
  }

  int runs = 0;
  int submissions = 0;

 private:
  static Case::Terms terms(bool is_fresh) { return {"big", 1s, 15s, 1, {}, is_fresh}; }
  bool one_in(unsigned chances) { return random_() % chances == 0; }
  bool mishap(unsigned chances) { return is_rough_ && one_in(chances); }

  void work_engine() {
    if (in_flight_ > 0 && one_in(8)) {
      --in_flight_;
      ++waiting_;
    }
    if (waiting_ > 0 && mishap(20)) --waiting_;
    if (waiting_ > 0 && one_in(6)) {
      --waiting_;
      if (has_folder_ && claimant_ == Claimant::nobody) {
        claimant_ = Claimant::keeper;
        report_ = {.nodes = {"c1"}};
        ++runs;
      }
    }
    if (!report_ || report_->outcome) return;
    ++report_->beat;
    if (one_in(30) && report_) report_->outcome = Outcome{.exit_code = 0};
    if (mishap(10)) is_lost_from_sight_ = true;
  }

  void poll() {
    const bool is_running = report_ && !report_->outcome && !is_lost_from_sight_;
    const Job job{.id = "7", .phase = is_running ? Phase::running : Phase::waiting};
    case_.polled(is_running || waiting_ > 0 ? &job : nullptr, now_);
  }

  Result<Reply> take(Step step) {
    const auto timed_out = fail(ErrorCode::unreachable, "it timed out");
    if (is_spool_away_ && step != Step::submit) return fail(ErrorCode::system, "stale file handle");
    if (step == Step::prepare) return Reply{!std::exchange(has_folder_, true)};
    if (step == Step::submit) {
      ++submissions;
      const bool is_late = mishap(2);
      ++(is_late ? in_flight_ : waiting_);
      if (is_late) return timed_out;
      return Reply{.done = true, .id = "7"};
    }
    if (step != Step::claim) return Reply{};
    if (mishap(4)) return timed_out;
    has_folder_ = true;
    if (claimant_ == Claimant::nobody) claimant_ = Claimant::site;
    return Reply{claimant_ == Claimant::site};
  }

  std::mt19937 random_;
  Moment now_{1h};
  Case case_{terms(true), {}, {}, now_};
  bool is_rough_ = true;
  bool is_spool_away_ = false;
  bool has_folder_ = false;
  Claimant claimant_ = Claimant::nobody;
  std::optional<spool::Report> report_;
  int in_flight_ = 0;
  int waiting_ = 0;
  bool is_lost_from_sight_ = false;
};

TEST(Cases, AnAttemptRunsOnceAndSaysSoOrNeverRuns) {
  std::map<std::optional<Reason>, int> ends;
  for (unsigned seed = 1; seed <= 3000; ++seed) {
    World world(seed);
    const Outcome outcome = world.play().value_or(Outcome{Reason::lost});
    world.settle();
    ++ends[outcome.reason];
    ASSERT_NE(outcome.reason, Reason::lost) << "seed " << seed;
    ASSERT_EQ(world.runs, outcome.reason ? 0 : 1) << "seed " << seed;
    ASSERT_LE(world.submissions, 1) << "seed " << seed;
  }
  EXPECT_THAT(ends,
              testing::ElementsAre(testing::Key(std::nullopt), testing::Key(Reason::withdrawn),
                                   testing::Key(Reason::forgotten)));
}

TEST(Cases, AResumeThatFailsIsTriedAgain) {
  const Moment now{1h};
  Case attempt({"big", 1s, 15s}, {}, {.id = "7", .queued = false}, now);
  attempt.finished(Step::suspend, Reply{}, now);
  ASSERT_EQ(attempt.next(now, {}, true), Step::resume);
  attempt.finished(Step::resume, fail(ErrorCode::unreachable, "it timed out"), now);
  const Job job{.id = "7", .phase = Phase::suspended};
  attempt.polled(&job, now);
  EXPECT_EQ(attempt.next(now, {}, true), Step::resume);
}

TEST(Cases, AJobIsCancelledInTheEngineWhenTheSpoolIsFull) {
  const Moment now{1h};
  Case attempt({"big", 1s, 15s}, {.stop = true}, {.id = "7", .queued = false}, now);
  ASSERT_EQ(attempt.next(now, {}, true), Step::steer);
  attempt.finished(Step::steer, fail(ErrorCode::system, "no space"), now);
  EXPECT_EQ(attempt.next(now + 5s, {}, true), Step::cancel);
}

// For a job that its keeper reports as stopped by a signal from outside.
Outcome after_the_engine_says(Ending ending, bool is_shaken = false) {
  const Moment now{1h};
  Case attempt({"big", 1s, 15s, 1, 1h}, {}, {.id = "7"}, now);
  const spool::Report report{.beat = 1, .outcome = Outcome{Reason::cancelled}};
  attempt.sighted({true, Claimant::keeper, report}, now, {});
  EXPECT_EQ(attempt.next(now + 2min, {}, false), Step::wait);
  const Job job{.phase = Phase::ended, .ending = ending, .reason = "ITS WORDS"};
  attempt.polled(&job, now, is_shaken);
  EXPECT_EQ(attempt.next(now, {}, true), Step::report);
  return attempt.outcome().value_or(Outcome{});
}

TEST(Cases, AJobThatTheEngineKillsEndsWithTheEnginesReason) {
  EXPECT_EQ(after_the_engine_says(Ending::time_limit).reason, Reason::time_limit);
  EXPECT_EQ(after_the_engine_says(Ending::out_of_memory).reason, Reason::out_of_memory);
  EXPECT_EQ(after_the_engine_says(Ending::evicted).reason, Reason::lost);
  EXPECT_EQ(after_the_engine_says(Ending::removed).reason, Reason::engine);
  EXPECT_EQ(after_the_engine_says(Ending::removed, true).reason, Reason::lost);
  EXPECT_EQ(after_the_engine_says(Ending::other).message, "engine big ended it: ITS WORDS");
}

}  // namespace
}  // namespace sheaf::engines
