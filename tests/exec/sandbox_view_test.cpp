// What a sandboxed job can and cannot reach. All that it tries is set up by the test.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <array>
#include <filesystem>

#include "exec/kernel_files.h"
#include "exec/sandboxed.h"

namespace sheaf::keeper {
namespace {

using testing::HasSubstr;

#define SKIP_WITHOUT_PYTHON() \
  if (access("/usr/bin/python3", X_OK) != 0) GTEST_SKIP() << "needs python3"

std::string python(const std::string& code) {
  return "/usr/bin/python3 -S -c \"from _socket import *; " + code + "\"";
}

std::string dial(const std::string& family, const std::string& address) {
  return python("socket(" + family + ").connect(" + address + ")");
}

template <class Address>
Fd listen_at(Address& address, int family) {
  Fd listener(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(listener.get(), generic, size), 0);
  EXPECT_EQ(listen(listener.get(), 8), 0);
  getsockname(listener.get(), generic, &size);
  return listener;
}

// One of each kind of listener on the node, with the command that connects to it.
struct Listeners {
  explicit Listeners(const std::string& path) {
    sockaddr_in port{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    sockets.push_back(listen_at(port, AF_INET));
    by_port = dial("AF_INET", "('127.0.0.1', " + std::to_string(ntohs(port.sin_port)) + ")");

    sockaddr_un abstract{.sun_family = AF_UNIX};
    const std::string name = random_token();
    name.copy(&abstract.sun_path[1], name.size());
    sockets.push_back(listen_at(abstract, AF_UNIX));
    by_name = dial("AF_UNIX", "(chr(0) + '" + name + "').ljust(108, chr(0))");

    sockets.push_back(listen_unix(path, 0777).value());
    by_path = dial("AF_UNIX", "'" + path + "'");
  }

  std::vector<Fd> sockets;
  std::string by_port;
  std::string by_name;
  std::string by_path;
};

// Makes this process's kernel look as if it lacked a system call.
void take_away(std::uint32_t call) {
  std::array<sock_filter, 4> code = {{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
                                      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{code.size(), code.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

TEST_P(Sandboxed, WritesToItsDirectoryAndItsTmp) {
  EXPECT_EQ(says("pwd; mkdir d; echo result >$TMPDIR/f; mv $TMPDIR/f d; cp /bin/true .; ./true"),
            sandbox().seen_directory() + "\n");
  EXPECT_EQ(text_of(job + "/d/f"), "result\n");
  EXPECT_EQ(says("head -c 1 /dev/urandom >/dev/null; touch $TMPDIR/left"), "");
  EXPECT_EQ(says("ls -A $TMPDIR"), "");
}

TEST_P(Sandboxed, CannotReachItsOwnAccountsOtherFiles) {
  const std::string other = make_folder("other job");
  write(other + "/secret", "text");
  const std::string secret = "'" + other + "/secret'";
  for (const std::string& attempt :
       {"cat " + secret, "ls '" + other + "'", "echo >>" + secret, "rm " + secret,
        "truncate -s 0 " + secret, "ln " + secret + " hard", "ln -s " + secret + " soft; cat soft",
        "ls " + setup.scratch, "cat " + journal, std::string("ls /home")}) {
    EXPECT_FALSE(can(attempt)) << attempt;
  }
  EXPECT_EQ(text_of(other + "/secret"), "text");
}

TEST_P(Sandboxed, ChangesModesAndTimesOnlyOfWhatItMayWrite) {
  EXPECT_EQ(says("mkdir d; touch d/f $TMPDIR/t; chmod -R 750 d $TMPDIR/t; ln -s d/f link;"
                 "touch -d @1000 link; touch -h -d @2000 link; cp -p d/f copy; tar cf a.tar d;"
                 "rm -r d; tar xpf a.tar; stat -c '%a %Y' d/f copy; stat -c %Y link;"
                 "stat -c %a $TMPDIR/t"),
            "750 1000\n750 1000\n2000\n750\n");
  // A guest's uid owns nothing else.
  if (GetParam().root) return;
  const Mount software{make_folder("software"), in_work("software")};
  const std::string secret = make_folder("other") + "/secret";
  sandbox().mounts = {software};
  for (const std::string& file : {secret, software.source + "/tool"}) {
    write(file, "text");
    const auto before = std::filesystem::status(file).permissions();
    for (const char* text :
         {"chmod 606 $F", "touch -c -d @1 $F", "ln -sf $F soft; chmod 606 soft",
          "chmod 606 ./../../../../../../../..$F", "chmod 606 /proc/self/fd/0 <$F",
          "touch -d @1 - 1<$F", "cd $(dirname $F) && chmod 606 $(basename $F)"}) {
      can("F=" + file + "; " + text);
      struct stat status{};
      stat(file.c_str(), &status);
      EXPECT_EQ(std::filesystem::status(file).permissions(), before) << text;
      EXPECT_GT(status.st_mtime, 1) << text;
    }
  }
}

TEST_P(Sandboxed, SeesSoftwareReadOnlyAndFillsAWritableFolder) {
  const Mount software{make_folder("software"), in_work("software")};
  const Mount environment{make_folder("environment"), std::string(kEnvironmentPlace), true};
  write(software.source + "/tool", "#!/bin/sh\necho works");
  sandbox().mounts = {software, environment};
  EXPECT_TRUE(can(sandbox().seen(software) + "/tool >" + sandbox().seen(environment) + "/file"));
  EXPECT_EQ(text_of(environment.source + "/file"), "works\n");
  EXPECT_FALSE(can("echo >>" + sandbox().seen(software) + "/tool"));
  EXPECT_FALSE(can("touch " + sandbox().seen(software) + "/new"));
}

TEST_P(Sandboxed, DoesNotSeeASecretInsideWhatIsShown) {
  const Mount shown{make_folder("shown"), "/opt/shown"};
  write(shown.source + "/open", "open");
  write(make_folder("shown/home") + "/key", "key");
  sandbox().mounts = {shown};
  sandbox().secrets = {shown.source + "/home"};
  EXPECT_EQ(says("cat " + sandbox().seen(shown) + "/open"), "open");
  EXPECT_FALSE(can("cat " + sandbox().seen(shown) + "/home/key"));
}

TEST_P(Sandboxed, CannotTouchItsKeeper) {
  EXPECT_TRUE(can("kill -0 $$ && cat /proc/$$/environ && ulimit -n 100 && nice true"));
  const std::string keeper = std::to_string(keeper_pid);
  for (const std::string& attempt :
       {"kill -0 " + keeper, "cat /proc/" + keeper + "/environ", "ls /proc/" + keeper + "/root/",
        "prlimit --nofile=100 --pid " + keeper, "renice 5 " + keeper}) {
    EXPECT_FALSE(can(attempt)) << attempt;
  }
}

TEST_P(Sandboxed, CannotUseTheNodesSharedMemory) {
  SKIP_WITHOUT_PYTHON();
  const int segment = shmget(IPC_PRIVATE, 1, 0666);
  EXPECT_EQ(says("/usr/bin/python3 -S -c 'import ctypes; print(ctypes.CDLL(None).shmat(" +
                 std::to_string(segment) + ", None, 0))'"),
            "-1\n");
  shmctl(segment, IPC_RMID, nullptr);
}

TEST_P(Sandboxed, HasAMachineToItself) {
  if (!has_own_root()) GTEST_SKIP() << "is for a sandbox with a root of its own";
  EXPECT_EQ(says("whoami; id -gn; echo $$ /proc/[0-9]*; ls /dev | xargs"),
            "guest\nguest\n2 /proc/2\n"
            "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n");
  EXPECT_THAT(says("getent ahostsv4 $(uname -n)"), HasSubstr("127.0.0.1"));
  EXPECT_TRUE(can("touch /dev/shm/mine /var/tmp/mine; test -e /tmp/mine && : </dev/ptmx"));
  EXPECT_EQ(says("ls -A /dev/shm"), "");
  EXPECT_EQ(says("awk '$4 ~ /^rw/ { print $2 }' /proc/mounts | sort | xargs"),
            "/dev/pts /dev/shm /job /proc /tmp\n");
  EXPECT_FALSE(can("cat /proc/1/environ"));
}

TEST_P(Sandboxed, ReachesTheNetworkOnlyIfAllowedAndTheNodesSocketsNever) {
  SKIP_WITHOUT_PYTHON();
  const Listeners node(in_work("socket"));
  for (const bool allowed : {false, true}) {
    sandbox().network = allowed;
    EXPECT_EQ(can(node.by_port), allowed);
    EXPECT_FALSE(can(node.by_name));
    EXPECT_FALSE(can(node.by_path));
    EXPECT_TRUE(can(python("socketpair()")));
  }
  EXPECT_EQ(says("cat /etc/resolv.conf /etc/hosts"),
            text_of("/etc/resolv.conf") + text_of("/etc/hosts"));
  sandbox().isolation = Isolation::none;
  EXPECT_TRUE(can(node.by_name + " && " + node.by_path));
}

TEST_P(Sandboxed, TalksToItselfWithoutANetwork) {
  if (!has_own_root()) GTEST_SKIP() << "is for a sandbox with a root of its own";
  SKIP_WITHOUT_PYTHON();
  const std::string talk = "; s = socket(f); s.bind(a); s.listen(); socket(f).connect(a)";
  EXPECT_EQ(says(python("f, a = AF_INET, ('127.0.0.1', 5000)" + talk)), "");
  EXPECT_EQ(says(python("f, a = AF_UNIX, '/tmp/socket'" + talk)), "");
}

TEST_P(Sandboxed, DoesWithoutUnixSocketsWhereTheKernelCannotHideTheNodes) {
  if (!has_own_root()) GTEST_SKIP() << "is for a sandbox with a root of its own";
  SKIP_WITHOUT_PYTHON();
  before_keeper = [] { take_away(SYS_landlock_create_ruleset); };
  const Listeners node(in_work("socket"));
  sandbox().network = true;
  EXPECT_TRUE(can(node.by_port + " && " + python("socketpair()")));
  EXPECT_FALSE(can(node.by_name));
  EXPECT_FALSE(can(python("socketpair(AF_UNIX, SOCK_DGRAM)")));
}

TEST_P(Sandboxed, RunsNothingIfTheSandboxCannotBeMade) {
  const bool namespaces = has_own_root();
  before_keeper = [=] { take_away(namespaces ? SYS_unshare : SYS_landlock_create_ruleset); };
  const Outcome ended = run("touch ran");
  EXPECT_EQ(ended.reason, Reason::node_fault);
  EXPECT_THAT(ended.message, HasSubstr("Function not implemented"));
  EXPECT_TRUE(std::filesystem::is_empty(job));
}

}  // namespace
}  // namespace sheaf::keeper
