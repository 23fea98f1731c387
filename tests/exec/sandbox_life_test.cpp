// A sandboxed job starts, is steered and ends just as an in-place one does.
#include <csignal>

#include "exec/guest_locks.h"
#include "exec/kernel_files.h"
#include "exec/sandboxed.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Truly;

const std::string kIdle = "sh -c 'echo ready; exec sleep 600' & wait";

TEST_P(Sandboxed, TellsHowTheJobEnded) {
  EXPECT_EQ(says("echo hello"), "hello\n");
  EXPECT_EQ(run("exit 3").exit_code, 3);
  EXPECT_EQ(run("kill -TERM $$; sleep 600").message, "killed by SIGTERM");
}

TEST_P(Sandboxed, PassesOnNothingOfTheKeepers) {
  next.invocation.umask = 027;
  start_command({"cat", "/proc/self/status"});
  outcome();
  for (const char* const empty : {"SigBlk", "SigIgn", "CapPrm", "CapEff", "CapAmb"}) {
    EXPECT_EQ(field_of(output(), empty), 0) << empty;
  }
  EXPECT_EQ(field_of(output(), "NoNewPrivs"), 1);
  EXPECT_EQ(field_of(output(), "Umask"), 27);
  EXPECT_EQ(field_of(output(), "NSsid"), field_of(output(), "NSpid"));
  EXPECT_EQ(says("id -u"), std::to_string(job_uid) + "\n");
  EXPECT_EQ(says("exec ls /proc/self/fd"), "0\n1\n2\n3\n");  // The last is the listing's own.
}

TEST_P(Sandboxed, RunsAScriptWithItsFilesAndLogs) {
  setup.payload.script = "cat - $NODES; echo $USER; test $HOME = $TMPDIR && echo oh >>/dev/stderr";
  setup.payload.environment = {"USER=mine"};
  write(job + "/in", "input\n");
  next.invocation.interpreter = {"/bin/sh"};
  next.invocation.input = "in";
  next.invocation.error = in_work("err");
  next.invocation.node_file_variables = {"NODES"};
  next.invocation.node_file_lines = {"here"};
  start_command({});
  EXPECT_EQ(outcome().message, "");
  EXPECT_EQ(output(), "input\nhere\nmine\n");
  EXPECT_EQ(text_of(in_work("err")), "oh\n");
}

TEST_P(Sandboxed, SaysWhyAJobCouldNotStart) {
  start_command({"./missing"});
  const Outcome no_program = outcome();
  EXPECT_EQ(no_program.reason, Reason::launch_failed);
  EXPECT_EQ(no_program.exit_code, 127);
  EXPECT_THAT(output(), HasSubstr("job 12_3 could not start: cannot run ./missing"));

  sandbox().mounts = {{in_work("gone"), "/opt/gone"}};
  EXPECT_EQ(run("true").reason, Reason::launch_failed);
  EXPECT_THAT(output(), HasSubstr("could not start: cannot show " + in_work("gone")));
}

TEST_P(Sandboxed, NeverRunsAJobAsRoot) {
  if (!GetParam().root) GTEST_SKIP() << "is for a keeper that is root";
  setup.account.reset();
  EXPECT_EQ(run("true").message, "no sandbox can hold root");
}

TEST_P(Sandboxed, KeepsItsGuestsUidFromOtherAgents) {
  if (!GetParam().root) GTEST_SKIP() << "is for a keeper that is root";
  EXPECT_TRUE(can("true"));
  EXPECT_FALSE(GuestLocks().claim(job_uid));
}

TEST_P(Sandboxed, EndsWhatTheFirstProcessLeaves) {
  start("(setsid sleep 600 &); echo ready; until test -e go; do sleep 0.01; done");
  ASSERT_TRUE(prints("ready"));
  const std::vector<pid_t> all = processes();
  write(job + "/go", "");
  EXPECT_EQ(outcome().exit_code, 0);
  EXPECT_THAT(all, Not(IsEmpty()));
  EXPECT_THAT(all, Each(Not(Truly(is_alive))));
}

TEST_P(Sandboxed, LeavesNoOrphanUnreaped) {
  EXPECT_TRUE(can("pid=$(sleep 0 >/dev/null & echo $!); while test -e /proc/$pid; do :; done"));
}

TEST_P(Sandboxed, GivesEveryProcessItsGraceAndWritesTheLastLine) {
  write(job + "/child", "trap 'sleep 0.3; printf saved; exit' TERM; " + kIdle);
  start("setsid sh child & wait");
  ASSERT_TRUE(prints("ready"));
  const Outcome ended = stop();
  EXPECT_EQ(ended.reason, Reason::cancelled);
  EXPECT_EQ(ended.exit_code, 128 + SIGTERM);
  EXPECT_EQ(output(), "ready\nsaved\nsheaf: job 12_3 was killed: stopped on request\n");
}

TEST_P(Sandboxed, WarnsTheShellOrTheHandlers) {
  // A warning that is due at the start waits for a handler.
  next.orders.time_limit = 600s;
  next.limits.signal = {.number = SIGUSR1, .before = 900s, .shell_only = true};
  EXPECT_EQ(run("trap 'exit 5' USR1; while :; do sleep 0.01; done").exit_code, 5);
  next.limits.signal = {.number = SIGUSR1, .before = 900s};
  EXPECT_EQ(says("sh -c \"trap 'exit 6' USR1; while :; do sleep 0.01; done\"; echo $?"), "6\n");
}

TEST_P(Sandboxed, SuspendsAndResumes) {
  start("echo ready; until test -e go; do :; done; echo went");
  ASSERT_TRUE(prints("ready"));
  send(Steer{{.suspend = true}});
  ask();
  const std::vector<pid_t> all = processes();
  ASSERT_TRUE(eventually([&] { return std::ranges::count(all, 'R', state_of) == 0; }));
  write(job + "/go", "");
  EXPECT_EQ(ask().outcome, std::nullopt);
  EXPECT_EQ(output(), "ready\n");
  send(Steer{});
  EXPECT_EQ(outcome().exit_code, 0);
}

TEST_P(Sandboxed, KeepsToItsMemoryAndScratchSpace) {
  next.limits = {.memory_mib = 32, .tmp_mib = 2};
  EXPECT_EQ(run("dd if=/dev/zero count=1 bs=64M 2>/dev/null | sleep 600").reason,
            Reason::out_of_memory);
  EXPECT_THAT(output(), EndsWith("was killed: used more than its 32 MiB of memory\n"));
  const std::string tmp = has_own_root() ? "/tmp" : "$TMPDIR";
  EXPECT_EQ(run("dd if=/dev/zero bs=1M count=3 of=" + tmp + "/f; exec sleep 600").reason,
            Reason::out_of_scratch);
}

TEST_P(Sandboxed, CountsTheTimeOfAnOrphanThatIsKilled) {
  // The orphan works until it has had a tenth of a second, by the 14th and 15th fields.
  write(job + "/work",
        "until set -- $(cat /proc/$$/stat); test $((${14} + ${15})) -ge 10; do\n"
        "  i=0; while test $((i += 1)) -lt 5000; do :; done\n"
        "done; touch done; exec sleep 600");
  const Outcome ended = run("(sh work &); until test -e done; do sleep 0.1; done");
  EXPECT_GE(ended.usage.cpu_time, 100ms);
}

TEST_P(Sandboxed, IsClearedUpAfterItsKeeperIsKilled) {
  start("(setsid sleep 600 &); " + kIdle);
  ASSERT_TRUE(prints("ready"));
  const std::vector<pid_t> all = processes();
  kill_keeper();
  EXPECT_EQ(revive().outcome.value_or(Outcome{}).reason, Reason::lost);
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(all, is_alive); }));
}

}  // namespace
}  // namespace sheaf::keeper
