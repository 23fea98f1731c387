#include "exec/sandboxed.h"

#include <linux/landlock.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {
namespace {

// Asked of the kernel itself, so that a fault in the keeper fails the tests and does not skip them.
bool machine_has(Isolation isolation, uid_t keeper_uid) {
  if (isolation == Isolation::landlock) {
    return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION) >= 6;
  }
  const int user = isolation == Isolation::user_namespaces ? CLONE_NEWUSER : 0;
  const pid_t child = fork();
  if (child == 0) {
    _exit(setuid(keeper_uid) == 0 && unshare(user) == 0 && unshare(CLONE_NEWNS) == 0 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

void Sandboxed::SetUp() {
  Rig::SetUp();
  if (IsSkipped()) return;
  const Kind& kind = GetParam();
  if (kind.root) {
    SKIP_UNLESS_ROOT("to give a job a uid of its own");
    setup.account = {.uid = kGuest, .gid = kGuest};
  } else if (geteuid() == 0) {
    keeper_uid = kNobody;
  }
  if (!machine_has(kind.isolation, keeper_uid)) GTEST_SKIP() << "the kernel does not allow it";
  job_uid = kind.root ? kGuest : keeper_uid;
  job = make_folder("job");
  next.sandbox = Sandbox{.isolation = kind.isolation, .directory = job};
  next.invocation.directory = "/nowhere";
  setup.payload.environment = {};
}

std::string Sandboxed::make_folder(const std::string& name) const {
  std::string path = in_work(name);
  EXPECT_EQ(mkdir(path.c_str(), 0700), 0);
  EXPECT_EQ(chown(path.c_str(), job_uid, -1), 0);
  return path;
}

void Sandboxed::write(const std::string& path, std::string_view text) const {
  EXPECT_TRUE(replace_file(path, text, 0700));
  EXPECT_EQ(chown(path.c_str(), job_uid, -1), 0);
}

std::string Sandboxed::says(const std::string& shell_text) {
  const Outcome ended = run(shell_text);
  EXPECT_EQ(ended.message, "") << output();
  return output();
}

std::vector<pid_t> Sandboxed::processes() const {
  std::vector<std::pair<pid_t, std::int64_t>> parents;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = parse_integer<pid_t>(entry.path().filename().native());
    if (pid)
      parents.emplace_back(*pid, field_of(text_of(entry.path() / "status"), "PPid").value_or(0));
  }
  std::vector<pid_t> found = {keeper_pid};
  for (std::size_t at = 0; at < found.size(); ++at) {
    for (const auto& [pid, parent] : parents) {
      if (parent == found[at]) found.push_back(pid);
    }
  }
  found.erase(found.begin());
  return found;
}

INSTANTIATE_TEST_SUITE_P(
    By, Sandboxed,
    testing::Values(Kind{"own_uid", Isolation::own_uid, true, Mode::cgroups},
                    Kind{"own_uid_without_cgroups", Isolation::own_uid, true, Mode::subreaper},
                    Kind{"user_namespaces", Isolation::user_namespaces, false, Mode::subreaper},
                    Kind{"landlock", Isolation::landlock, false, Mode::subreaper},
                    Kind{"landlock_as_guest", Isolation::landlock, true, Mode::cgroups}),
    testing::PrintToStringParamName());

}  // namespace sheaf::keeper
