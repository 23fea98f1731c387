// What a job finds when it starts, and what happens when it cannot.
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/text.h"
#include "exec/kernel_files.h"
#include "exec/rig.h"

namespace sheaf::keeper {
namespace {

namespace fs = std::filesystem;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

std::pair<uid_t, mode_t> owner_and_mode(std::string_view path) {
  struct stat file{};
  stat(std::string(path).c_str(), &file);
  return {file.st_uid, file.st_mode & 0777};
}

// From now on, this process's mounts are seen only by itself and by those it starts.
bool may_mount_privately() {
  return unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, nullptr) == 0;
}

class Mount {
 public:
  Mount(const std::string& source, std::string path, unsigned long flags) : path_(std::move(path)) {
    fs::create_directories(path_);
    EXPECT_EQ(mount(source.c_str(), path_.c_str(), "tmpfs", flags, "size=64k"), 0);
  }
  ~Mount() { umount2(path_.c_str(), MNT_DETACH); }

 private:
  std::string path_;
};

TEST_P(Keeper, TellsHowTheJobEnded) {
  const Outcome success = run("echo hello");
  EXPECT_EQ(success.reason, std::nullopt);
  EXPECT_EQ(success.exit_code, 0);
  EXPECT_EQ(output(), "hello\n");

  const Outcome failure = run("exit 3");
  EXPECT_EQ(failure.reason, Reason::exit_code);
  EXPECT_EQ(failure.message, "exited with code 3");
  EXPECT_EQ(failure.exit_code, 3);

  const Outcome crash = run("ulimit -c 0; kill -SEGV $$");
  EXPECT_EQ(crash.reason, Reason::signal);
  EXPECT_EQ(crash.message, "killed by SIGSEGV");
  EXPECT_EQ(crash.exit_code, 139);
  EXPECT_EQ(output(), "");
}

TEST_P(Keeper, PassesOnNothingOfItsOwn) {
  const int core = sched_getcpu();
  next.tenancy.cores = {core};
  next.invocation.umask = 027;
  start_command({"cat", "/proc/self/status"});
  outcome();
  EXPECT_EQ(field_of(output(), "SigBlk"), 0);
  EXPECT_EQ(field_of(output(), "SigIgn"), 0);
  EXPECT_EQ(field_of(output(), "Umask"), 27);
  EXPECT_EQ(field_of(output(), "Cpus_allowed_list"), core);
  EXPECT_EQ(field_of(output(), "NSsid"), field_of(output(), "NSpid"));
  EXPECT_EQ(owner_and_mode(in_work("out")).second, 0640);

  start_command({"ls", "/proc/self/fd"});
  outcome();
  EXPECT_EQ(output(), "0\n1\n2\n3\n");  // The last is the listing's own.
}

TEST_P(Keeper, RunsAScriptWithItsVariablesAndFiles) {
  setup.payload.script = "echo $1 $A $B; pwd; cat - $NODES; env | grep -c ^B=; rm -f $0";
  setup.payload.environment.insert(setup.payload.environment.end(), {"A=kept", "B=old"});
  create("in", "input\n");
  next.invocation.interpreter = {"/bin/sh", "-e"};
  next.invocation.variables = {"B=older", "B=new"};
  next.invocation.input = in_work("in");
  next.invocation.node_file_variables = {"NODES"};
  next.invocation.node_file_lines = {"n1", "n2"};
  for (const std::string word : {"first", "second"}) {
    start_command({word});
    EXPECT_EQ(outcome().exit_code, 0);
    EXPECT_EQ(output(), word + " kept new\n" + work + "\ninput\nn1\nn2\n1\n");
  }
}

TEST_P(Keeper, SharesAppendsAndSeparatesOutput) {
  const std::string both = "echo a; echo b >&2; echo c";
  next.invocation.error = work + "/./out";
  run(both);
  EXPECT_EQ(output(), "a\nb\nc\n");

  next.invocation.append = true;
  next.invocation.error = in_work("new/folders/err");
  run(both);
  EXPECT_EQ(output(), "a\nb\nc\na\nc\n");
  EXPECT_EQ(text_of(next.invocation.error), "b\n");
}

TEST_P(Keeper, ExplainsAProgramThatCannotRun) {
  start_command({"no-such-program"});
  const Outcome missing = outcome();
  EXPECT_EQ(missing.reason, Reason::launch_failed);
  EXPECT_EQ(missing.exit_code, 127);
  EXPECT_EQ(missing.message, "cannot run no-such-program: No such file or directory");
  EXPECT_EQ(output(), "sheaf: job 12_3 could not start: " + missing.message + "\n");

  create("data");
  next.invocation.variables = {"PATH=" + work};
  start_command({"data"});
  const Outcome forbidden = outcome();
  EXPECT_EQ(forbidden.exit_code, 126);
  EXPECT_EQ(forbidden.message, "cannot run data: Permission denied");

  next.invocation.variables.clear();
  EXPECT_EQ(run("exit 127").reason, Reason::exit_code);
}

TEST_P(Keeper, BlamesTheUserForTheirOwnPaths) {
  const Invocation sound = next.invocation;
  const auto expect_failure = [&](const std::string& message) {
    const Outcome failed = run("true");
    EXPECT_EQ(failed.reason, Reason::launch_failed);
    EXPECT_EQ(failed.message, message);
    next.invocation = sound;
  };
  next.invocation.directory = in_work("gone");
  next.invocation.output = in_work("gone/out");
  expect_failure("cannot enter the directory " + in_work("gone") + ": No such file or directory");
  EXPECT_FALSE(fs::exists(in_work("gone")));

  next.invocation.input = in_work("gone");
  expect_failure("cannot open " + in_work("gone") + ": No such file or directory");
  EXPECT_THAT(output(), HasSubstr(in_work("gone")));

  next.invocation.output = work;
  next.invocation.error = in_work("err");
  expect_failure("cannot open " + work + ": Is a directory");
  EXPECT_THAT(text_of(in_work("err")), EndsWith("Is a directory\n"));
}

TEST_P(Keeper, StopsAJobThatIsStuckOpeningItsOutput) {
  mkfifo(in_work("out").c_str(), 0600);
  start("true");
  EXPECT_FALSE(ask().outcome);
  EXPECT_EQ(stop().reason, Reason::cancelled);
}

TEST_P(Keeper, RunsAsTheAccountAndWithItsRightsOnly) {
  SKIP_UNLESS_ROOT("to change user");
  setup.account = Account{.uid = kNobody, .gid = 4001, .groups = {4002}};
  setup.payload.script = "id -u; id -G; echo $0; echo $TMPDIR; echo ready; exec sleep 600";
  next.invocation.interpreter = {"/bin/sh"};
  start_command({});
  ASSERT_TRUE(prints("ready"));
  const std::string text = output();
  const auto lines = split(text, '\n');
  EXPECT_THAT(text, StartsWith("65534\n4001 4002\n"));
  EXPECT_EQ(owner_and_mode(in_work("out")), std::pair(kNobody, mode_t{0600}));
  EXPECT_EQ(owner_and_mode(lines.at(2)), std::pair(kNobody, mode_t{0500}));
  EXPECT_EQ(owner_and_mode(lines.at(3)), std::pair(kNobody, mode_t{0700}));
  stop();

  create("roots", "precious\n");
  next.invocation.output = in_work("roots");
  EXPECT_THAT(run("true").message, EndsWith("roots: Permission denied"));
  next.invocation.output = "/dev/null";
  next.invocation.input = in_work("pipe");
  next.invocation.error = in_work("link");
  mkfifo(in_work("pipe").c_str(), 0644);
  start("true");
  ASSERT_TRUE(eventually([&] { return fs::exists(in_work("link")); }));
  fs::remove(in_work("link"));
  fs::create_symlink(in_work("roots"), in_work("link"));
  stop();
  EXPECT_EQ(text_of(in_work("roots")), "precious\n");
}

TEST_P(Keeper, GivesEachAttemptAnEmptyTmpdirAndRemovesIt) {
  for (const std::string use : {"true", "touch $TMPDIR/file", "chmod 0 $TMPDIR", "true"}) {
    EXPECT_EQ(run("ls -A $TMPDIR && test -w $TMPDIR && echo $TMPDIR && " + use).exit_code, 0);
    EXPECT_THAT(output(), StartsWith(setup.scratch));
    EXPECT_FALSE(fs::exists(trim(output())));
  }
  next.invocation.variables = {"TMPDIR=/chosen"};
  run("echo $TMPDIR");
  EXPECT_EQ(output(), "/chosen\n");
}

TEST_P(Keeper, RemovesAnAwkwardTmpdirWithoutFollowingLinks) {
  // Modes mean nothing to root, but another user cannot have root's cgroups.
  if (geteuid() == 0 && GetParam() == Mode::subreaper) keeper_uid = kNobody;
  create("precious");
  const Outcome ended = run(R"(set -e; echo $TMPDIR; ln -s $PWD $TMPDIR/link; cd $TMPDIR
      path=$(printf 'd/%.0s' $(seq 500))
      mkdir -p a/$path b/$path c/$path e/$path f/$path
      mv a b/$path; mv b c/$path; mv c e/$path; mv e f/$path
      mkdir -p hidden/fixed; touch hidden/fixed/file; chmod 500 hidden/fixed; chmod 0 hidden .)");
  EXPECT_EQ(ended.exit_code, 0) << output();
  EXPECT_FALSE(fs::exists(trim(output())));
  EXPECT_TRUE(fs::exists(in_work("precious")));
}

TEST_P(Keeper, LeavesAMountInTmpdirAlone) {
  if (!may_mount_privately()) GTEST_SKIP() << "needs the right to mount";
  start("echo $TMPDIR; exec sleep 600");
  ASSERT_TRUE(prints("\n"));
  fs::create_directory(in_work("data"));
  create("data/precious");
  const Mount bound(in_work("data"), std::string(trim(output())) + "/mounted", MS_BIND);
  stop();
  EXPECT_TRUE(fs::exists(in_work("data/precious")));
  EXPECT_EQ(run("ls -A $TMPDIR").exit_code, 0);
  EXPECT_EQ(output(), "");
}

TEST_P(Keeper, BlamesTheNodeForItsOwnPaths) {
  const auto expect_fault = [&](const std::string& path) {
    const Outcome failed = run("true");
    EXPECT_EQ(failed.reason, Reason::node_fault);
    EXPECT_THAT(failed.message, HasSubstr(path));
    EXPECT_THAT(failed.message, EndsWith("No such file or directory"));
    EXPECT_FALSE(fs::exists(in_work("out")));
    dismiss();
  };
  const std::string sound = std::exchange(journal, root + "/gone/journal");
  expect_fault(journal);
  journal = sound;
  setup.scratch = root + "/gone";
  expect_fault(setup.scratch);
  release_containment(setup.containment);
  setup.containment = {.kind = ContainmentKind::cgroup_v2, .unified = root + "/no/cgroup"};
  expect_fault(setup.containment.unified);
}

TEST_P(Keeper, BlamesTheNodeForAFullDisk) {
  if (!may_mount_privately()) GTEST_SKIP() << "needs the right to mount";
  const Mount small("small", setup.scratch, 0);
  setup.payload.script = std::string(100'000, '#');
  next.invocation.interpreter = {"/bin/sh"};
  start_command({});
  const Outcome failed = outcome();
  EXPECT_EQ(failed.reason, Reason::node_fault);
  EXPECT_THAT(failed.message, EndsWith("No space left on device"));
  dismiss();
}

}  // namespace
}  // namespace sheaf::keeper
