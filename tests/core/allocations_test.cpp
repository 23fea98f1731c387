// A project that three sites spend from, through cut links, crashes and the end of a period.
#include "core/allocations.h"

#include <random>

#include "core/model_grid.h"

namespace sheaf::core {
namespace {

class SharedProject : public testing::Test {
 protected:
  static constexpr Duration kWhole = 3h;

  SharedProject() {
    grid.set_policy('a', {.projects = {{"p", {"ann", "ann@b", "*@c"}, kWhole, Term::week, 30min}}});
    grid.settle();
  }

  Result<Reply> submit(char site, Seconds limit, TaskIndex tasks = 1, bool portable = false) {
    const Terms terms{.name = "job",
                      .account = "p",
                      .request = {.time = limit, .portable = portable},
                      .array = IndexSet(1, tasks)};
    return grid.apply(site, submitting(kAnn, terms));
  }

  const Allocation& project(char site) {
    return *allocation_of(grid.site(site).state, site == 'a' ? "p" : "p@a");
  }

  Duration committed(char site) {
    return project(site).spent + pledged_here(grid.site(site).state, project(site));
  }

  // By the attempts' own records.
  Duration recorded(char site) {
    return grid.site(site).disk.read([](store::Reader& reader) {
      const auto labels = reader.accounts().labels();
      Duration sum{};
      reader.accounts().uses({}, Instant::max(), [&](std::int64_t id, const Use& use) {
        if (labels.at(id).home.empty()) sum += use.cpus * (use.run - use.lost);
        return true;
      });
      return sum;
    });
  }

  ModelGrid grid{{"ab", "ac", "bc"}};
};

TEST_F(SharedProject, IsNeverOverdrawnAndIsSpentToItsEndWhateverFails) {
  std::mt19937 random(setting("SHEAF_FIRST_SEED", 1));
  const auto any = [&] { return "abc"[random() % 3]; };
  for (const char site : {'a', 'b', 'c'}) {
    for (const bool portable : {false, true}) ASSERT_TRUE(submit(site, 10min, 200, portable));
  }
  grid.settle();
  for (int step = 0; step < 3000; ++step) {
    const char site = any();
    const auto dice = random() % 100;
    if (dice < 35) {
      grid.write(site);
    } else if (dice < 75) {
      grid.carry(site, any(), 1 + random() % 8);
    } else if (dice < 88) {
      grid.work(site);
    } else if (dice < 93) {
      grid.end_one(site, random());
    } else if (dice < 98) {
      grid.pass_time(5s);
    } else if (const char other = any(); other != site) {
      dice == 98 ? grid.cut(site, other) : grid.crash(site);
    }
    ASSERT_LE(committed('a') + committed('b') + committed('c'), kWhole) << "at step " << step;
  }
  for (int round = 0; round < 60; ++round) {
    grid.pass_time(1min);
    for (const char site : {'a', 'b', 'c'}) grid.end_one(site);
    grid.settle();
  }
  Duration spent{};
  for (const char site : {'a', 'b', 'c'}) {
    EXPECT_EQ(project(site).spent, recorded(site)) << site;
    spent += project(site).spent;
  }
  EXPECT_LE(spent, kWhole);
  EXPECT_GT(spent, kWhole - 10min) << "enough for a task lies idle";
}

TEST_F(SharedProject, ASliceEndsWithItsPeriodAndTheNextBeginsAfresh) {
  ASSERT_TRUE(submit('b', 20min));
  grid.settle();
  grid.pass_time(5min);
  grid.end_one('b');
  grid.settle();
  EXPECT_EQ(project('a').slices.at(0).spent, 5min);

  grid.cut('a', 'b');
  grid.pass_time(std::chrono::weeks{1});
  const JobId late = submit('b', 1min).value().job;
  grid.settle("a");
  EXPECT_EQ(grid.launches('b', late, 1), "");
  grid.settle();
  EXPECT_EQ(grid.launches('b', late, 1), "b");
  EXPECT_EQ(project('b').spent, 0min);
  EXPECT_EQ(free_here(grid.site('a').state, project('a')), kWhole - 30min);
}

TEST_F(SharedProject, APeerTakesAnyNameThatAPolicyDoes) {
  grid.set_policy('a', {.projects = {{".p", {"ann@b"}, kWhole, Term::week, 30min}}});
  grid.settle();
  EXPECT_NE(allocation_of(grid.site('b').state, ".p@a"), nullptr);
}

TEST_F(SharedProject, WhatAPeerHasUnderWayIsSetAsideInTheNextPeriodToo) {
  ASSERT_TRUE(submit('b', 20min));
  grid.settle();
  grid.cut('a', 'b');
  grid.pass_time(std::chrono::weeks{1});
  grid.settle("b");
  EXPECT_EQ(free_here(grid.site('a').state, project('a')), kWhole - 20min);
}

}  // namespace
}  // namespace sheaf::core
