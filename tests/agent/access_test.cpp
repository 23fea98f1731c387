// Whose jobs an agent runs, and under which uids.
#include "agent/access.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include "agent/guest_uids.h"
#include "exec/tree_walk.h"

namespace sheaf::agent {
namespace {

using testing::HasSubstr;

link::Launch in_place(std::uint32_t uid, std::uint32_t gid = 100) {
  return {.user = {.name = "ann", .uid = uid, .gid = gid}};
}

link::Launch portable(Luggage luggage = {}, bool for_owner = false) {
  return {.invocation = {.luggage = std::move(luggage)}, .for_owner = for_owner};
}

TEST(Access, TheSitesOwnRootAgentRunsEveryAccount) {
  const Access access = access_for({}, false, 0, Isolation::own_uid);
  EXPECT_TRUE(check_access(access, in_place(0, 0)));
  EXPECT_TRUE(check_access(access, in_place(1000)));
  EXPECT_FALSE(check_access(access, in_place(User::kFirstGuest)));
  EXPECT_FALSE(check_access(access_for({.accounts = false}, false, 0, {}), in_place(1000)));
}

TEST(Access, AJoinedAgentRunsAccountsOnlyIfToldToAndNeverRoot) {
  EXPECT_FALSE(check_access(access_for({}, true, 0, Isolation::own_uid), in_place(1000)));
  const Access access = access_for({.accounts = true}, true, 0, Isolation::own_uid);
  EXPECT_TRUE(check_access(access, in_place(1000)));
  EXPECT_FALSE(check_access(access, in_place(0)));
  EXPECT_FALSE(check_access(access, in_place(1000, 0)));
}

TEST(Access, AnAgentThatIsNotRootRunsOnlyItsOwnAccount) {
  const Access access = access_for({}, false, 1000, Isolation::landlock);
  EXPECT_TRUE(check_access(access, in_place(1000, 0)));
  EXPECT_FALSE(check_access(access, in_place(1001)));
  EXPECT_TRUE(check_access(access, portable()));
}

TEST(Access, OnlyTheOwnersJobsRunUnconfinedUnlessTheOwnerSaysSo) {
  const Access access = access_for({}, true, 1000, Isolation::none);
  EXPECT_FALSE(check_access(access, portable()));
  EXPECT_TRUE(check_access(access, portable({}, true)));
  EXPECT_TRUE(check_access(access_for({.unconfined = true}, true, 1000, {}), portable()));
}

TEST(Access, UrlsNeedTheOwnersLeave) {
  const std::vector<WebFile> files = {{.path = "f", .url = "http://localhost/f"}};
  const Access joined = access_for({}, true, 0, Isolation::own_uid);
  EXPECT_FALSE(check_access(joined, portable({.downloads = files})));
  EXPECT_FALSE(check_access(joined, portable({.uploads = files}, true)));
  EXPECT_TRUE(
      check_access(access_for({}, false, 0, Isolation::own_uid), portable({.uploads = files})));
}

TEST(Access, ASandboxShowsOnlyTheSoftwareAskedFor) {
  Confinement node{
      .access = {.isolation = Isolation::own_uid, .network = Network::staging},
      .software = {{.name = "a", .mounts = {"/opt/a"}}, {.name = "b", .mounts = {"/opt/b"}}}};
  const Sandbox sandbox = sandbox_for(node, {"b"}).value();
  ASSERT_EQ(sandbox.mounts.size(), 1);
  EXPECT_EQ(sandbox.mounts[0].source, "/opt/b");
  EXPECT_FALSE(sandbox.mounts[0].writable);
  EXPECT_FALSE(sandbox.network);
  EXPECT_THAT(sandbox_for(node, {"c"}).error().message, HasSubstr("no software called 'c'"));
  node.access.network = Network::all;
  EXPECT_TRUE(sandbox_for(node, {}).value().network);
}

class Uids : public testing::Test {
 protected:
  static constexpr uid_t kFirst = 1'900'000'000;

  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "needs root, whose agent alone has guests";
  }
  void TearDown() override { remove_tree(root); }

  // An agent on a machine of the test's own.
  GuestUids agent(const std::string& name, uid_t first = kFirst, uid_t last = kFirst + 2) {
    const Home home{root + "/" + name};
    EXPECT_TRUE(make_folder(home.folder(Daemon::agent), 0700));
    return {home, {.first_guest_uid = first, .last_guest_uid = last}, GuestLocks(locks.c_str())};
  }

  // 0 if it gets none.
  static uid_t admit(GuestUids& guests, std::uint64_t job) {
    const auto account = guests.admit(JobId{job}, {.name = "ann"}).value_or(std::nullopt);
    return account ? account->uid : 0;
  }

  std::string root = testing::TempDir() + "sheaf-guests-" + random_token();
  std::string locks = root + "/locks";
};

TEST_F(Uids, AreOneToAJobAndUsedInTurn) {
  GuestUids guests = agent("a");
  EXPECT_EQ(admit(guests, 1), kFirst);
  EXPECT_EQ(admit(guests, 2), kFirst + 1);
  EXPECT_EQ(admit(guests, 1), kFirst);
  guests.keep_only({JobId{2}});
  EXPECT_EQ(admit(guests, 3), kFirst + 2);
  EXPECT_EQ(admit(guests, 4), kFirst);
  EXPECT_THAT(guests.admit(JobId{5}, {}).error().message, HasSubstr("is in use"));
}

TEST_F(Uids, OutlastTheAgent) {
  {
    GuestUids guests = agent("a");
    admit(guests, 1);
    admit(guests, 2);
    guests.keep_only({JobId{1}});
  }
  GuestUids guests = agent("a");
  EXPECT_EQ(admit(guests, 1), kFirst);
  EXPECT_EQ(admit(guests, 3), kFirst + 2);
}

TEST_F(Uids, AreNotSharedBetweenAgentsEvenWhileOneIsDown) {
  GuestUids other = agent("b");
  GuestLocks keeper(locks.c_str());
  {
    GuestUids guests = agent("a");
    keeper.use(admit(guests, 1));
    EXPECT_EQ(admit(guests, 2), kFirst + 1);  // This job gets no keeper.
    EXPECT_EQ(admit(other, 1), kFirst + 2);
  }
  EXPECT_EQ(admit(other, 2), kFirst + 1);
  GuestUids guests = agent("a");
  EXPECT_EQ(admit(guests, 1), kFirst);
  EXPECT_EQ(admit(guests, 2), 0);
}

TEST_F(Uids, AreNeverThoseOfAccounts) {
  GuestUids guests = agent("a", 0, 0);
  EXPECT_FALSE(guests.admit(JobId{1}, {}));
}

}  // namespace
}  // namespace sheaf::agent
