// The start estimate that is worked out from an engine's queue.
#include "engines/load.h"

#include <gmock/gmock.h>

#include "engines/scripted.h"
#include "sched/ladder.h"

namespace sheaf::engines {
namespace {

using namespace std::chrono_literals;

constexpr Instant kNow = Scripted::kNow;

class Load : public testing::Test {
 protected:
  void runs(const std::string& name, int cpus, Seconds left) {
    jobs.push_back({.name = name,
                    .phase = Phase::running,
                    .partition = "main",
                    .cpus = cpus,
                    .limit = left + 1h,
                    .start = kNow - 1h,
                    .nodes = {"a"}});
    inventory.nodes[0].used.cpus += cpus;
  }
  [[nodiscard]] EngineReport report() const {
    return report_of(inventory, jobs, own, {}, {}, kNow);
  }
  // -1 for never.
  [[nodiscard]] std::int64_t minutes_for(int cpus, std::string_view partition = "") const {
    const EngineReport all = report();
    const auto found = std::ranges::find(all.partitions, partition, &Partition::name);
    const auto start = sched::Ladder(found->freed, kNow).start_for(cpus);
    return start ? (*start - kNow) / 1min : -1;
  }

  Inventory inventory{{{.name = "a", .has = {8}, .partitions = {"main"}},
                       {.name = "b", .has = {2}, .partitions = {"side"}}},
                      {{"main", true}, {"side"}}};
  std::vector<Job> jobs;
  OwnJobs own;
};

TEST_F(Load, CpusComeFreeAsOtherPeoplesLimitsEnd) {
  runs("x", 4, 10min);
  runs("y", 3, 30min);
  EXPECT_EQ(minutes_for(1), 0);
  EXPECT_EQ(minutes_for(5), 10);
  EXPECT_EQ(minutes_for(8), 30);
  EXPECT_EQ(minutes_for(9), -1);
  EXPECT_EQ(minutes_for(2, "side"), 0);
}

TEST_F(Load, ThoseThatWaitGoFirstUnlessTheyAreHeld) {
  runs("x", 8, 10min);
  jobs.push_back({.partition = "main", .cpus = 4, .tasks = 4, .limit = 1h});
  jobs.push_back({.phase = Phase::held, .cpus = 8, .limit = 9h});
  jobs.push_back({.partition = "side", .cpus = 2, .limit = 5h});
  EXPECT_EQ(minutes_for(1), 130);
  EXPECT_EQ(minutes_for(1, "side"), 300);
  EXPECT_EQ(report().others_waiting, 6);
  EXPECT_EQ(report().others_running, 1);
}

TEST_F(Load, OurAttemptsAreLeftToTheSchedulerButOurPilotsAreNot) {
  runs("sheaf-attempt", 2, 10min);
  runs("sheaf-pilot", 6, 40min);
  own = {{"sheaf-attempt", Resources{2}}, {"sheaf-pilot", std::nullopt}};
  EXPECT_EQ(minutes_for(2), 0);
  EXPECT_EQ(minutes_for(3), 40);
  EXPECT_EQ(report().nodes[0].borrowed.cpus, 2);
  EXPECT_EQ(report().others_running, 0);
}

TEST_F(Load, CpusThatHiddenJobsHaveAreNotFreeAndBrokenNodesHaveNone) {
  inventory.nodes[0].used.cpus = 8;
  inventory.nodes[1].fault = "down";
  EXPECT_GT(minutes_for(1), 0);
  EXPECT_EQ(minutes_for(1, "side"), -1);
}

}  // namespace
}  // namespace sheaf::engines
