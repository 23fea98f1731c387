#include "exec/timetable.h"

#include <gtest/gtest.h>

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

constexpr Moment kStart{1000s};

TEST(Timetable, WantsNothingWithoutALimit) {
  Timetable timetable(kStart, 60s);
  timetable.set_limit(std::nullopt, kStart);
  EXPECT_EQ(timetable.next(), kNever);
}

TEST(Timetable, WarnsOnTheSecondAndThenEnds) {
  Timetable timetable(kStart, 90s);
  timetable.set_limit(600s, kStart);
  EXPECT_EQ(timetable.take_due(kStart + 510s - 1ms), Due::nothing);
  EXPECT_EQ(timetable.take_due(kStart + 510s), Due::warning);
  timetable.set_limit(600s, kStart + 511s);
  EXPECT_EQ(timetable.next(), kStart + 600s);
  EXPECT_EQ(timetable.take_due(kStart + 600s), Due::time_limit);
}

TEST(Timetable, DoesNotCountSuspension) {
  Timetable timetable(kStart, std::nullopt);
  timetable.set_limit(100s, kStart);
  timetable.set_suspended(true, kStart + 30s);
  EXPECT_EQ(timetable.next(), kNever);
  EXPECT_EQ(timetable.run_time(kStart + 400s), 30s);
  timetable.set_suspended(false, kStart + 500s);
  EXPECT_EQ(timetable.next(), kStart + 570s);
}

TEST(Timetable, WarnsAgainOnlyIfAnExtensionPutsTheWarningAhead) {
  Timetable timetable(kStart, 90s);
  timetable.set_limit(600s, kStart);
  ASSERT_EQ(timetable.take_due(kStart + 510s), Due::warning);
  timetable.set_limit(610s, kStart + 550s);
  EXPECT_EQ(timetable.next(), kStart + 610s);
  timetable.set_limit(900s, kStart + 550s);
  EXPECT_EQ(timetable.next(), kStart + 810s);
  EXPECT_EQ(timetable.take_due(kStart + 810s), Due::warning);
}

TEST(Timetable, WarnsAtOnceWhenAShorterLimitSkipsTheWarning) {
  Timetable timetable(kStart, 90s);
  timetable.set_limit(600s, kStart);
  timetable.set_limit(200s, kStart + 150s);
  EXPECT_EQ(timetable.take_due(kStart + 150s), Due::warning);
}

TEST(Timetable, OffersAnEarlyWarningUntilItIsTakenOrTimeIsUp) {
  Timetable timetable(kStart, 60s);
  timetable.set_limit(2s, kStart);
  EXPECT_EQ(timetable.take_due(kStart), Due::nothing);
  EXPECT_EQ(timetable.take_due(kStart + 500ms), Due::early_warning);
  Timetable taken = timetable;
  taken.warned();
  EXPECT_EQ(taken.next(), kStart + 2s);
  EXPECT_EQ(timetable.take_due(kStart + 1500ms), Due::early_warning);
  EXPECT_EQ(timetable.take_due(kStart + 2s), Due::time_limit);
}

TEST(Timetable, NeverPutsOffAKillAndRepeatsIt) {
  Timetable timetable(kStart, std::nullopt);
  timetable.set_limit(1s, kStart);
  timetable.kill_after(10s, kStart);
  timetable.kill_after(10s, kStart + 5s);
  EXPECT_EQ(timetable.take_due(kStart + 9s), Due::nothing);
  EXPECT_EQ(timetable.take_due(kStart + 10s), Due::kill);
  EXPECT_GT(timetable.next(), kStart + 10s);
  EXPECT_EQ(timetable.take_due(kStart + 11s), Due::kill);
}

TEST(Pace, WidensToItsBoundAndFurtherForCostlySamples) {
  Pace pace(kStart, 1s);
  EXPECT_EQ(pace.next(), kStart + 20ms);
  for (int count = 0; count < 30; ++count) pace.sampled(kStart, 0s);
  EXPECT_EQ(pace.next(), kStart + 1s);
  pace.sampled(kStart, 100ms);
  EXPECT_EQ(pace.next(), kStart + 5s);
}

}  // namespace
}  // namespace sheaf::keeper
