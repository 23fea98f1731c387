// A keeper whose agent misbehaves or dies, and one that dies itself.
#include <sys/resource.h>

#include <csignal>

#include "exec/kernel_files.h"
#include "exec/rig.h"

namespace sheaf::keeper {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Not;
using testing::SizeIs;
using testing::Truly;

const std::string kSleeper = "echo $$; echo ready; exec sleep 600";
const std::string kUntilGo = "echo ready; until test -e go; do sleep 0.01; done; exit 7";

// One child leaves the session, and another forgets its environment.
const std::string kScattered =
    "echo $$; (setsid sleep 600 & echo $!); (env -i sleep 600 & echo $!); touch $TMPDIR/file;"
    "echo ready; exec sleep 600";

std::optional<Reason> reason_in(const Status& status) {
  return status.outcome ? status.outcome->reason : std::nullopt;
}

// Gives a member of the journal's record another value.
void edit(const std::string& journal, const std::string& key, const std::string& value) {
  std::string text = text_of(journal);
  const std::size_t from = text.find('"' + key + "\":") + key.size() + 3;
  text.replace(from, text.find(',', from) - from, value);
  ASSERT_TRUE(replace_file(journal, text));
}

TEST_P(Keeper, OutlivesItsAgent) {
  next.tenancy.gpu_ids = {"GPU-1"};
  start(kUntilGo);
  send_bytes("not a command\n{\"type\":\"rele");
  disconnect();
  const Status running = connect();
  EXPECT_EQ(running.tenancy.value_or(Tenancy{}).gpu_ids, next.tenancy.gpu_ids);
  EXPECT_FALSE(running.outcome);

  send(Release{});  // Too early to mean anything.
  send(Ask{});
  disconnect();
  kill(keeper_pid, SIGHUP);
  kill(keeper_pid, SIGPIPE);
  EXPECT_TRUE(connect().tenancy);
  disconnect();
  create("go");
  EXPECT_TRUE(eventually([&] { return connect().outcome.has_value(); }));
  EXPECT_EQ(ask().outcome.value_or(Outcome{}).exit_code, 7);
}

TEST_P(Keeper, ObeysAnAgentThatDoesNotRead) {
  next.tenancy.gpu_ids = {std::string(50'000, 'g')};  // Long answers fill the socket soon.
  start(kSleeper);
  const pid_t job = printed_pids().at(0);
  for (int count = 0; count < 100; ++count) send(Ask{});
  send(Steer{{.stop = true}});
  EXPECT_TRUE(eventually([&] { return !is_alive(job); }));
  EXPECT_EQ(outcome().reason, Reason::cancelled);
}

TEST_P(Keeper, TellsAnOutcomeThatItCannotJournal) {
  start(kUntilGo);
  ASSERT_TRUE(prints("ready"));
  const rlimit no_writing{};
  ASSERT_EQ(prlimit(keeper_pid, RLIMIT_FSIZE, &no_writing, nullptr), 0);
  create("go");
  EXPECT_EQ(outcome().exit_code, 7);
}

TEST_P(Keeper, EndsWhatADeadKeeperLeft) {
  start(kScattered);
  const std::vector<pid_t> pids = printed_pids();
  send(Steer{{.suspend = true}});
  ask();
  kill_keeper();
  EXPECT_THAT(pids, AllOf(SizeIs(3), Each(Truly(is_alive))));

  const Status revived = revive();
  EXPECT_EQ(revived.tenancy.value_or(Tenancy{}).attempt, next.tenancy.attempt);
  EXPECT_EQ(reason_in(revived), Reason::lost);
  EXPECT_THAT(pids, Each(Not(Truly(is_alive))));
  EXPECT_EQ(run("true").exit_code, 0);
}

TEST_P(Keeper, KeepsAnOutcomeUntilItIsReleased) {
  const Outcome told = run("exit 3");
  for (int deaths = 0; deaths < 2; ++deaths) {
    kill_keeper();
    EXPECT_EQ(revive().outcome, told);
  }
  run("true");
  send(Release{});
  ask();
  kill_keeper();
  EXPECT_FALSE(revive().tenancy);
}

TEST_P(Keeper, SignalsNothingAfterAReboot) {
  if (GetParam() == Mode::cgroups) GTEST_SKIP() << "no cgroup survives a reboot";
  start(kSleeper);
  const pid_t stranger = printed_pids().at(0);
  kill_keeper();
  edit(journal, "boot", "\"another\"");
  EXPECT_EQ(reason_in(revive()), Reason::lost);
  EXPECT_TRUE(is_alive(stranger));
  kill(stranger, SIGKILL);
}

TEST_P(Keeper, SparesAStrangerWithTheRecordedPid) {
  if (GetParam() == Mode::cgroups) GTEST_SKIP() << "a cgroup has no need of pids";
  start("exec env -i /bin/sh -c 'echo $$; echo ready; exec /bin/sleep 600'");
  const pid_t stranger = printed_pids().at(0);
  ask();
  kill_keeper();
  edit(journal, "first_birth", "1");
  EXPECT_EQ(reason_in(revive()), Reason::lost);
  EXPECT_TRUE(is_alive(stranger));
  kill(stranger, SIGKILL);
}

TEST_P(Keeper, GetsOverADamagedJournal) {
  start(kSleeper);
  const pid_t job = printed_pids().at(0);
  kill_keeper();
  edit(journal, "boot", "{{{");
  EXPECT_FALSE(revive().tenancy);
  EXPECT_FALSE(is_alive(job));
  EXPECT_EQ(run("ls -A $TMPDIR").exit_code, 0);
}

}  // namespace
}  // namespace sheaf::keeper
