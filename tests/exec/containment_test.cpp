// Which cgroups an agent takes over on a pure version 2 machine. tests/long/cgroup_v2.sh has one.
#include "exec/containment.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <csignal>

#include "base/text.h"
#include "exec/kernel_files.h"
#include "exec/rig.h"

namespace sheaf::keeper {
namespace {

using testing::UnorderedElementsAre;

// Puts this process, and a neighbour, into a new cgroup that has the controllers.
class PureV2 : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 || text_of("/proc/self/cgroup") != "0::/\n" ||
        !has_word(text_of(top_ + "/cgroup.subtree_control"), "memory")) {
      GTEST_SKIP() << "needs to be root, in the top cgroup of a pure version 2 machine";
    }
    unit = top_ + "/unit-" + random_token();
    ASSERT_EQ(mkdir(unit.c_str(), 0755), 0);
    ASSERT_TRUE(write_setting(unit + "/cgroup.procs", "0"));
  }

  void TearDown() override {
    if (unit.empty()) return;
    EXPECT_THAT(members_of(unit), UnorderedElementsAre(getpid(), neighbour));
    EXPECT_EQ(trim(text_of(unit + "/cgroup.subtree_control")), "");
    kill(neighbour, SIGKILL);
    waitpid(neighbour, nullptr, 0);
    EXPECT_TRUE(write_setting(top_ + "/cgroup.procs", "0"));
    EXPECT_EQ(rmdir(unit.c_str()), 0);
  }

  void add_neighbour(const std::string& name) {
    neighbour = fork();
    if (neighbour == 0) {
      prctl(PR_SET_NAME, name.c_str());
      while (true) pause();
    }
    const std::string comm = "/proc/" + std::to_string(neighbour) + "/comm";
    ASSERT_TRUE(eventually([&] { return trim(text_of(comm)) == name; }));
  }

  std::string unit;
  pid_t neighbour = 0;

 private:
  std::string top_ = "/sys/fs/cgroup";
};

TEST_F(PureV2, LeavesALoginSessionAsItIs) {
  add_neighbour("bash");
  const Containment containment = prepare_containment("a");
  EXPECT_EQ(containment.kind, ContainmentKind::cgroup_v2);
  EXPECT_EQ(containment.unified, unit + "/sheaf-a");
  EXPECT_EQ(containment.memory, "");
  EXPECT_EQ(containment.cpu, "");
}

TEST_F(PureV2, TakesOverACgroupThatHoldsOnlySheafAndFindsItAgain) {
  add_neighbour("sheafd");
  const Containment first = prepare_containment("a");
  EXPECT_EQ(first.memory, unit + "/sheaf-a");
  EXPECT_EQ(first.cpu, first.memory);
  const Containment restarted = prepare_containment("a");
  EXPECT_EQ(restarted.memory, first.memory);
  release_containment(restarted);
}

TEST_F(PureV2, TakesOverADelegatedCgroupUntilTheLastAgentGoes) {
  add_neighbour("bash");
  ASSERT_EQ(setxattr(unit.c_str(), "trusted.delegate", "1", 1, 0), 0);
  const Containment one = prepare_containment("a");
  const Containment other = prepare_containment("b");
  EXPECT_EQ(other.memory, unit + "/sheaf-b");
  release_containment(one);
  tidy_containment(other);
  EXPECT_TRUE(has_word(text_of(unit + "/cgroup.subtree_control"), "memory"));
  release_containment(other);
}

}  // namespace
}  // namespace sheaf::keeper
