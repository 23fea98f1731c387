// Jobs that only wait are folded, and nobody can tell.
#include "core/rig.h"

namespace sheaf::core {
namespace {

class Folding : public Scenario {
 protected:
  Folding() { submit({.request = {.cpus_per_rank = 4}}); }

  std::size_t open_jobs() {
    site.state.jobs.fold_up();
    return site.state.jobs.open().size();
  }
};

TEST_F(Folding, OnlyJobsThatHaveRunOrAreBeingLookedAtTakeFullRoom) {
  submit({.name = "a"});
  submit({.name = "b", .hold = true});
  array(5, {.name = "c"});
  submit(waiting(DependencyKind::afterok, {"1"}));
  EXPECT_EQ(open_jobs(), 1U);
  EXPECT_EQ(site.state.jobs.size(), 5U);
  EXPECT_EQ(site.state.jobs.at(JobId{3}).terms.name, "b");
  EXPECT_EQ(site.state.jobs.open().size(), 2U);
  site.crash();
  EXPECT_EQ(open_jobs(), 1U);
  EXPECT_EQ(act(Action::hold, "4_2"), "1");
  EXPECT_EQ(open_jobs(), 2U);
}

TEST_F(Folding, AChangeToOneOfManyLikeJobsLeavesTheOthers) {
  for (int job = 0; job < 3; ++job) submit({.name = "twin"});
  act(Action::update, "3", {.amendment = {.cpus_per_rank = 4}});
  act(Action::hold, "2");
  EXPECT_EQ(open_jobs(), 1U);
  end("1");
  EXPECT_EQ(status("2"), "held held");
  EXPECT_EQ(attempt("3").granted.cpus, 4);
  EXPECT_EQ(site.state.jobs.at(JobId{4}).terms.request.cpus_per_rank, 1);
}

}  // namespace
}  // namespace sheaf::core
