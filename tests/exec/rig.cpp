#include "exec/rig.h"

#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <thread>

#include "base/json.h"
#include "base/text.h"
#include "exec/kernel_files.h"
#include "exec/tree_walk.h"

namespace sheaf::keeper {
namespace {

namespace fs = std::filesystem;

constexpr Duration kPatience = Seconds(60);

// The keeper must not pass on to a job what it inherits, so it is given plenty.
[[noreturn]] void become_keeper(int listener, uid_t uid, const std::string& journal) {
  const fs::path build = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  const int null = open("/dev/null", O_RDWR);
  dup2(null, STDIN_FILENO);
  dup2(null, STDOUT_FILENO);
  dup2(dup(listener), kListenFd);
  // Opened first, because the other user may not be able to reach the build folder.
  const int program = open((build / "bin/sheaf-keeper").c_str(), O_RDONLY);
  setsid();
  std::signal(SIGINT, SIG_IGN);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGUSR2);
  sigprocmask(SIG_BLOCK, &blocked, nullptr);
  std::string name = "sheaf-keeper";
  std::string path = journal;
  const std::array<char*, 3> arguments = {name.data(), path.data(), nullptr};
  if (uid != geteuid() && (setgroups(0, nullptr) != 0 || setgid(uid) != 0)) _exit(127);
  if (setuid(uid) == 0) fexecve(program, arguments.data(), environ);
  _exit(127);
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(Duration(3));
  }
  return true;
}

char state_of(pid_t pid) {
  const std::string stat = text_of("/proc/" + std::to_string(pid) + "/stat");
  return stat.empty() ? '\0' : stat[stat.rfind(')') + 2];
}

bool is_alive(pid_t pid) {
  const char state = state_of(pid);
  return state != '\0' && state != 'Z' && state != 'X';
}

void Rig::SetUp() {
  const std::string token = random_token().substr(0, 12);
  root = "/tmp/sheaf-keeper-test-" + token;
  work = root + "/work";
  journal = work + "/" + token;
  setup.scratch = root + "/scratch";
  for (const std::string& folder : {root, work, setup.scratch}) {
    fs::create_directory(folder);
    chmod(folder.c_str(), folder == root ? 0755 : 0777);
  }
  setup.payload.environment = {"PATH=/usr/bin:/bin", "TMPDIR=/nowhere"};
  setup.grace = 2 * std::chrono::floor<Seconds>(kPatience);
  next.tenancy.job = JobId{12};
  next.invocation = {.label = "12_3", .directory = work, .output = in_work("out")};
  if (mode() == Mode::subreaper) return;
  setup.containment = prepare_containment("test-" + token);
  if (setup.containment.kind == ContainmentKind::subreaper) GTEST_SKIP() << "needs a cgroup";
}

void Rig::TearDown() {
  // The agent goes first, so that the keeper has to remove the cgroups.
  const Containment& containment = setup.containment;
  release_containment(containment);
  if (keeper_pid != 0) dismiss();
  for (const std::string& path : {containment.unified, containment.memory, containment.cpu}) {
    EXPECT_FALSE(fs::exists(path)) << path;
  }
  remove_tree(root);
}

void Rig::spawn() {
  const Fd listener = listen_unix(root + "/socket", 0600).value();
  connection_ = connect_unix(root + "/socket").value();
  received_.clear();
  has_setup_ = false;
  keeper_pid = fork();
  if (keeper_pid != 0) return;
  if (before_keeper) before_keeper();
  become_keeper(listener.get(), keeper_uid, journal);
}

Status Rig::connect() {
  connection_ = connect_unix(root + "/socket").value();
  received_.clear();
  return receive();
}

void Rig::disconnect() { connection_ = Fd(); }

void Rig::kill_keeper() {
  kill(keeper_pid, SIGKILL);
  waitpid(std::exchange(keeper_pid, 0), nullptr, 0);
}

Status Rig::revive() {
  spawn();
  Status greeting = receive();
  holds_attempt_ = greeting.tenancy.has_value();
  return greeting;
}

void Rig::dismiss() {
  if (std::exchange(holds_attempt_, false)) {
    if (!connection_) connect();
    if (!ask().outcome) stop();
    send(Release{});
  }
  disconnect();
  int status = -1;
  if (!eventually([&] { return waitpid(keeper_pid, &status, WNOHANG) != 0; })) kill_keeper();
  keeper_pid = 0;
  EXPECT_EQ(status, 0);
  EXPECT_FALSE(fs::exists(journal));
  EXPECT_TRUE(fs::is_empty(root + "/scratch"));
}

void Rig::send(const Command& command) { send_bytes(to_json(command) + "\n"); }

void Rig::send_bytes(std::string_view bytes) {
  EXPECT_EQ(::send(connection_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
}

Status Rig::receive() {
  while (received_.find('\n') == std::string::npos) {
    pollfd source{.fd = connection_.get(), .events = POLLIN};
    std::array<char, 4096> block{};
    const bool readable = poll(&source, 1, kPatience.count()) == 1;
    const ssize_t count = readable ? read(source.fd, block.data(), block.size()) : 0;
    if (count <= 0) throw std::runtime_error("the keeper does not answer");
    received_.append(block.data(), static_cast<std::size_t>(count));
  }
  const std::size_t end = received_.find('\n');
  Status status = from_json<Status>(received_.substr(0, end)).value();
  received_.erase(0, end + 1);
  return status;
}

Status Rig::ask() {
  send(Ask{});
  return receive();
}

void Rig::start_command(std::vector<std::string> words) {
  if (keeper_pid == 0) {
    spawn();
    EXPECT_FALSE(receive().tenancy);
  }
  if (std::exchange(holds_attempt_, true)) send(Release{});
  next.setup = std::exchange(has_setup_, true) ? std::nullopt : std::optional(setup);
  next.tenancy.attempt = AttemptId{raw(next.tenancy.attempt) + 1};
  next.invocation.arguments = std::move(words);
  send(next);
}

Outcome Rig::outcome() {
  while (true) {
    const Status status = receive();
    if (status.outcome) return *status.outcome;
  }
}

Outcome Rig::run(const std::string& shell_text) {
  start(shell_text);
  return outcome();
}

Outcome Rig::stop() {
  send(Steer{{.stop = true}});
  return outcome();
}

std::string Rig::output() const { return text_of(next.invocation.output); }

bool Rig::prints(const std::string& text) const {
  return eventually([&] { return output().find(text) != std::string::npos; });
}

std::vector<pid_t> Rig::printed_pids() const {
  EXPECT_TRUE(prints("ready"));
  const std::string text = output();
  std::vector<pid_t> pids;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto pid = parse_integer<pid_t>(line)) pids.push_back(*pid);
  }
  return pids;
}

void Rig::create(const std::string& name, std::string_view text, mode_t mode) const {
  EXPECT_TRUE(replace_file(in_work(name), text, mode));
}

INSTANTIATE_TEST_SUITE_P(In, Keeper, testing::Values(Mode::subreaper, Mode::cgroups),
                         [](const testing::TestParamInfo<Mode>& mode) {
                           return mode.param == Mode::cgroups ? "cgroups" : "subreaper";
                         });

}  // namespace sheaf::keeper
