// Time, memory, CPUs and scratch space, and the ways that a job is ended.
#include <csignal>

#include "base/size.h"
#include "exec/kernel_files.h"
#include "exec/rig.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Each;
using testing::EndsWith;
using testing::Ge;
using testing::Le;
using testing::Not;
using testing::SizeIs;
using testing::Truly;

// A shell runs a trap at once only while it is in `wait`. The child says when it is ready, because
// until it has run a program it still has the shell's handlers, and would swallow a signal.
const std::string kIdle = "sh -c 'echo ready; exec sleep 600' & wait";

std::string hold_mib(int mib) {
  return "dd if=/dev/zero count=1 bs=" + std::to_string(mib) + "M 2>/dev/null | sleep 600";
}

TEST_P(Keeper, EndsDetachedProcessesBeforeTellingTheOutcome) {
  EXPECT_EQ(run("(setsid sleep 600 & echo $!); sleep 600 & echo $!; echo ready").exit_code, 0);
  EXPECT_THAT(printed_pids(), AllOf(SizeIs(2), Each(Not(Truly(is_alive)))));
  EXPECT_EQ(run("true").exit_code, 0);
}

TEST_P(Keeper, EndsAJobAtItsTimeLimitEvenIfItThenExitsWell) {
  next.orders.time_limit = 600s;
  start("trap 'printf unfinished; exit 0' TERM; " + kIdle);
  ASSERT_TRUE(prints("ready"));
  send(Steer{{.time_limit = 1s}});
  const Outcome ended = outcome();
  EXPECT_EQ(ended.reason, Reason::time_limit);
  EXPECT_EQ(ended.exit_code, 0);
  EXPECT_GE(ended.usage.run_time, 1s);
  EXPECT_THAT(output(),
              EndsWith("unfinished\nsheaf: job 12_3 was killed: reached its time limit of 1 s\n"));
}

TEST_P(Keeper, GivesEveryProcessItsGrace) {
  create("child", "trap 'sleep 0.4; echo saved; exit' TERM; " + kIdle);
  next.invocation.error = in_work("err");
  start("setsid sh child & wait");
  ASSERT_TRUE(prints("ready"));
  const Outcome ended = stop();
  EXPECT_EQ(ended.reason, Reason::cancelled);
  EXPECT_EQ(ended.exit_code, 128 + SIGTERM);
  EXPECT_EQ(output(), "ready\nsaved\n");
  EXPECT_THAT(text_of(in_work("err")), EndsWith("job 12_3 was killed: stopped on request\n"));
}

TEST_P(Keeper, KillsWhatOutlastsTheGrace) {
  setup.grace = 1s;
  start("trap '' TERM; " + kIdle);
  ASSERT_TRUE(prints("ready"));
  const Outcome ended = stop();
  EXPECT_EQ(ended.exit_code, 128 + SIGKILL);
  EXPECT_GE(ended.usage.run_time, 1s);
}

TEST_P(Keeper, StartsNothingThatIsAlreadyStopped) {
  next.orders.stop = true;
  const Outcome ended = run("touch started");
  EXPECT_EQ(ended.reason, Reason::cancelled);
  EXPECT_EQ(ended.exit_code, std::nullopt);
  EXPECT_NE(access(in_work("started").c_str(), F_OK), 0);
}

TEST_P(Keeper, SuspendsResumesAndStopsASuspendedJob) {
  const std::string events = setup.containment.unified + "/keeper-" +
                             journal.substr(journal.rfind('/') + 1) + "/cgroup.events";
  start("echo $$; echo ready; until test -e go; do sleep 0.01; done; echo went; exec sleep 600");
  const pid_t shell = printed_pids().at(0);
  const auto suspend = [&] {
    send(Steer{{.suspend = true}});
    // A shell that is in vfork waits for its stopped child instead.
    return eventually([&] {
      return setup.containment.unified.empty() ? state_of(shell) == 'T' || state_of(shell) == 'D'
                                               : field_of(text_of(events), "frozen") == 1;
    });
  };
  ASSERT_TRUE(suspend());
  const Duration before = ask().usage.run_time;
  create("go");
  EXPECT_EQ(ask().usage.run_time, before);
  EXPECT_THAT(output(), EndsWith("ready\n"));

  send(Steer{});
  ASSERT_TRUE(prints("went"));
  ASSERT_TRUE(suspend());
  EXPECT_EQ(stop().exit_code, 128 + SIGTERM);
}

// A limit just past the warning time makes the warning due a second after the start.
TEST_P(Keeper, WarnsTheProcessesThatCanBearIt) {
  const auto warn = [&](const std::string& script, bool shell_only) {
    setup.payload.script = script;
    next.invocation.interpreter = {"/bin/sh"};
    next.invocation.output = in_work(random_token());
    next.invocation.error = "/dev/null";
    next.limits.signal = {.number = SIGUSR1, .before = 600s, .shell_only = shell_only};
    start_command({});
    EXPECT_TRUE(prints("ready"));
    send(Steer{{.time_limit = 601s}});
    outcome();
    dismiss();
    return output();
  };
  create("child", "trap 'echo child; exit' USR1; " + kIdle);
  EXPECT_EQ(warn("sh child; echo after", false), "ready\nchild\nafter\n");
  EXPECT_EQ(warn("sh -c 'echo ready; exec sleep 600'; echo $?", false),
            "ready\n" + std::to_string(128 + SIGUSR1) + "\n");
  EXPECT_EQ(warn("trap 'echo shell; exit' USR1; sh child & wait", true), "ready\nshell\n");
}

TEST_P(Keeper, HoldsAnEarlyWarningUntilTheJobHandlesIt) {
  next.limits.signal = {.number = SIGUSR1, .before = 900s};
  next.orders.time_limit = 600s;
  const Outcome ended = run("sleep 0.7; trap 'exit 5' USR1; " + kIdle);
  EXPECT_EQ(ended.exit_code, 5);
}

TEST_P(Keeper, EndsTheWholeJobWhenItRunsOutOfMemory) {
  next.limits.memory_mib = 32;
  const Outcome ended = run(hold_mib(64) + " & exec sleep 600");
  EXPECT_EQ(ended.reason, Reason::out_of_memory);
  EXPECT_EQ(ended.exit_code, 137);
  EXPECT_GE(ended.usage.peak_memory_kib, 32 * kKiB);
  EXPECT_THAT(output(),
              EndsWith("sheaf: job 12_3 was killed: used more than its 32 MiB of memory\n"));
  EXPECT_EQ(run("true").reason, std::nullopt);

  next.limits.memory_mib = 128;
  EXPECT_EQ(run("dd if=/dev/zero of=/dev/null count=1 bs=64M").reason, std::nullopt);
}

TEST_P(Keeper, CountsSharedPagesOnce) {
  next.limits.memory_mib = 64;
  start("big=$(printf %04000000d 0); for i in $(seq 24); do (sleep 600; :) & done; " + kIdle);
  ASSERT_TRUE(prints("ready"));
  EXPECT_THAT(ask().usage.peak_memory_kib, AllOf(Ge(3 * kKiB), Le(48 * kKiB)));
  EXPECT_EQ(stop().reason, Reason::cancelled);
}

TEST_P(Keeper, ReportsEachTasksOwnUsage) {
  start(hold_mib(24) + " & " + hold_mib(24) + " & (while :; do :; done &); wait");
  ASSERT_TRUE(eventually([&] {
    const Usage usage = ask().usage;
    return usage.peak_memory_kib >= 46 * kKiB && usage.cpu_time >= 500ms;
  }));
  const Usage heavy = stop().usage;
  EXPECT_THAT(heavy.peak_memory_kib, AllOf(Ge(46 * kKiB), Le(64 * kKiB)));
  EXPECT_GE(heavy.cpu_time, 500ms);

  const Usage light = run("true").usage;
  EXPECT_THAT(light.peak_memory_kib, AllOf(Ge(1), Le(40 * kKiB)));
  EXPECT_LT(light.cpu_time, heavy.cpu_time);

  const Usage brief = run("dd if=/dev/zero of=/dev/null count=1 bs=8M").usage;
  EXPECT_GE(brief.peak_memory_kib, 7 * kKiB);
}

TEST_P(Keeper, SetsACpuQuota) {
  const Containment& containment = setup.containment;
  if (containment.cpu.empty()) GTEST_SKIP() << "needs the cpu controller";
  const char* const file = containment.cpu == containment.unified ? "cpu.max" : "cpu.cfs_quota_us";
  for (const int cpus : {1, 2}) {
    next.limits.cpus = cpus;
    run("cd " + containment.cpu + "/keeper-* && grep -qx $$ cgroup.procs && cat " + file);
    EXPECT_THAT(output(), testing::StartsWith(std::to_string(cpus * 100'000)));
  }
}

TEST_P(Keeper, EnforcesScratchSpaceWhileRunningAndAtExit) {
  next.limits.tmp_mib = 2;
  const std::string fill = "mkdir $TMPDIR/d; dd if=/dev/zero of=$TMPDIR/d/f bs=1M count=";
  EXPECT_EQ(run(fill + "3; exec sleep 600").reason, Reason::out_of_scratch);
  EXPECT_THAT(output(), EndsWith("was killed: used more than its 2 MiB of scratch space\n"));
  EXPECT_EQ(run(fill + "3").reason, Reason::out_of_scratch);
  EXPECT_EQ(run(fill + "1; cd $TMPDIR; ln d/f g; ln d/f h; truncate -s 1G sparse").reason,
            std::nullopt);
}

}  // namespace
}  // namespace sheaf::keeper
