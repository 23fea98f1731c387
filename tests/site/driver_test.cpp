#include "site/driver.h"

#include <gtest/gtest.h>

#include <memory>

#include "store/scratch_store.h"

namespace sheaf::site {
namespace {

// A site with no node, so every job waits.
class Passes : public testing::Test {
 protected:
  Passes() { EXPECT_TRUE(driver.load(false)); }

  // Gives how many passes there were before its acknowledgement.
  std::uint64_t submit(int cpus) {
    const std::uint64_t before = driver.passes();
    const Terms terms{.name = "job", .request = {.cpus_per_rank = cpus}};
    EXPECT_TRUE(
        driver.apply(core::Submit{{.user = {"here", "ann", 1000, 1000}},
                                  std::make_shared<Submission>(Submission{.terms = terms})}));
    std::uint64_t after = 0;
    driver.when_stored([&](const Result<void>& /*stored*/) {
      after = driver.passes();
      loop.stop();
    });
    loop.run();
    return after - before;
  }

  net::Loop loop;
  store::ScratchStore disk;
  net::Task on_commit = [] {};
  Driver driver{loop,
                store::Store::open(disk.path).value(),
                Seconds{60},
                {},
                {.prepare = [](const core::Message&) { return [] {}; },
                 .changed = [](JobId) {},
                 .noticed = [](const Change&) {},
                 .stored = [this](std::span<const Change>) { on_commit(); }}};
};

TEST_F(Passes, OnlyTheFirstJobOfAShapeWaitsForOne) {
  EXPECT_EQ(submit(1), 1);
  EXPECT_EQ(submit(2), 1);
  EXPECT_EQ(submit(1), 0);
}

TEST_F(Passes, AJobThatLengthensALineGetsOneAfterwards) {
  submit(1);
  submit(1);
  on_commit = [this] { loop.stop(); };
  loop.run();
  EXPECT_EQ(driver.passes(), 2);
}

}  // namespace
}  // namespace sheaf::site
