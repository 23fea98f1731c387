#include "exec/ranks/call.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sys/stat.h>
#include <algorithm>
#include <array>
#include <csignal>

#include "base/json_codec.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/conduit.h"
#include "exec/containers/container.h"
#include "exec/keeper/link.h"
#include "exec/keeper/user_side.h"
#include "exec/kernel_files.h"

SHEAF_JSON(sheaf::keeper::Call);
SHEAF_JSON(sheaf::Frame);

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

constexpr Duration kGrace = 2s;
// What a rank has left in the background may hold its output open.
constexpr Duration kLinger = 500ms;

std::string kit() { return environment_variable("SHEAF_JOB_KIT"); }

// The caller's, but for those that describe a node or a rank.
void take_variables(const Call& call, const Layout& layout) {
  constexpr std::string_view kOwn =
      "TMPDIR HOME HOSTNAME PWD SHEAF_KEEPER SHEAF_JOB_KIT CUDA_VISIBLE_DEVICES SLURMD_NODENAME "
      "SLURM_NODEID SHEAF_RANK SHEAF_RANKS SHEAF_LOCAL_RANK PMI_RANK OMPI_COMM_WORLD_RANK "
      "HWLOC_XMLFILE HWLOC_THISSYSTEM OMPI_MCA_btl_vader_backing_directory "
      "SHEAF_JOB_SOCKET SHEAF_JOB_TMPDIR SHEAF_JOB_CONTAINERS";
  const auto set = [](const std::string& variable) {
    const std::size_t sign = variable.find('=');
    if (sign != std::string::npos) setenv(variable.substr(0, sign).c_str(), &variable[sign + 1], 1);
  };
  for (const std::string& variable : call.environment) {
    if (!has_word(kOwn, split(variable, '=').front())) set(variable);
  }
  std::ranges::for_each(call.variables, set);
  if (kit().empty()) return;
  std::ranges::for_each(guidance_for(layout, kit()).rules, set);
  const std::string path = environment_variable("PATH");
  if (path.find(kit()) == std::string::npos) set("PATH=" + path + ":" + kit() + "/bin");
}

Result<void> make_ready(const Call& call) {
  const Layout layout = SHEAF_TRY(own_layout());
  take_variables(call, layout);
  umask(call.umask);
  for (std::size_t at = 0; at < std::min(call.limits.size(), kCarriedLimits.size()); ++at) {
    rlimit limit{};
    getrlimit(kCarriedLimits.at(at), &limit);
    limit.rlim_cur = std::min<rlim_t>(call.limits[at], limit.rlim_max);
    setrlimit(kCarriedLimits.at(at), &limit);
  }
  // A portable job's directory may have another path on each node, and this is in it already.
  if (chdir(call.directory.c_str()) == 0) setenv("PWD", call.directory.c_str(), 1);

  const auto width = static_cast<std::size_t>(layout.cpus_per_rank);
  const std::size_t first = static_cast<std::size_t>(call.slot) * width;
  if (!call.rank || call.slot < 0 || first + width > layout.cores.size()) return {};
  return pin_to(std::span(layout.cores).subspan(first, width));
}

[[noreturn]] void become_command(const Call& call, const std::array<Fd, 3>& streams) {
  setsid();
  for (int stream = 0; stream < 3; ++stream) dup2(streams.at(stream).get(), stream);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const Words command = contained(call.arguments);
  const Result<void> ready = make_ready(call);
  const Error error = ready ? execute(words_for_exec(command).data(), environ) : ready.error();
  std::ignore = write_all(STDERR_FILENO, "sheaf: " + error.message + "\n", "the error output");
  _exit(error.code == ErrorCode::not_found ? kNoSuchProgram : kCannotExecute);
}

class Server {
 public:
  explicit Server(Fd connection) : link_(std::move(connection)) {}

  void run() {
    while (link_.connected() || (call_ && call_->rank && !status_ && command_ > 0)) {
      Poll poll;
      if (link_.connected()) poll.watch(link_.interest());
      poll.watch(exits_.get());
      conduit_.watch(poll);
      poll.wake_by(deadline_);
      poll.wait();

      conduit_.move(poll);
      if (poll.stirred(exits_.get())) reap();
      if (link_.exchange(poll)) hear();
      for (const Frame& frame : conduit_.take()) link_.send(to_json(frame));
      settle();
    }
  }

 private:
  void hear() {
    while (const auto line = link_.take_line()) {
      if (!call_) {
        start(from_json<Call>(*line).value_or(Call{}));
        continue;
      }
      const Frame frame = from_json<Frame>(*line).value_or(Frame{});
      frame.kind == FrameKind::signal ? signal(static_cast<int>(frame.value))
                                      : conduit_.hear(frame);
    }
    if (link_.connected() || !call_ || !call_->rank) return;
    // The keeper tells every process at once, and this one never takes what it is sent.
    sigset_t pending;
    sigpending(&pending);
    if (sigismember(&pending, SIGTERM) == 0) signal(SIGTERM);
    deadline_ = Clock::now() + kGrace;
  }

  void start(Call call) {
    call_ = std::move(call);
    const auto theirs = conduit_.open_pipes();
    if (!theirs) _exit(1);
    command_ = fork();
    if (command_ < 0) _exit(1);
    if (command_ == 0) become_command(*call_, *theirs);
  }

  // It may not have made its own group yet.
  void signal(int number) const {
    if (command_ > 0 && !status_ && kill(-command_, number) != 0) kill(command_, number);
  }

  void reap() {
    signalfd_siginfo info{};
    std::ignore = read(exits_.get(), &info, sizeof info);
    int status = 0;
    if (!call_ || waitpid(command_, &status, WNOHANG) != command_) return;
    status_ = status;
    if (!call_->rank) return;
    deadline_ = Clock::now() + kLinger;
    // One that its caller has ended is nobody's fault.
    if (!link_.connected()) return;
    if (const auto falls = open_file(kit().append(kFallsFile), O_WRONLY | O_NONBLOCK))
      std::ignore = write_all(falls->get(), fmt::format("{} {}\n", *call_->rank, status), "");
  }

  // The caller hangs up first, so that nothing that it has yet to read is lost to a reset.
  void settle() {
    const bool is_late = Clock::now() >= deadline_;
    if (is_late) signal(SIGKILL);
    if (is_late) deadline_ = conduit_.is_held_up() && status_ ? Clock::now() + kLinger : kNever;
    const bool is_over = conduit_.has_read_all() || (is_late && !conduit_.is_held_up());
    if (status_ && is_over && !std::exchange(has_told_, true))
      link_.send(to_json(Frame{.kind = FrameKind::exit, .value = *status_}));
  }

  static Fd hear_exits() {
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, nullptr);
    std::ignore = std::signal(SIGCHLD, SIG_DFL);
    return hear_signals({SIGCHLD});
  }

  Link link_;
  Fd exits_ = hear_exits();
  Conduit conduit_;
  std::optional<Call> call_;
  pid_t command_ = 0;
  std::optional<int> status_;
  Moment deadline_ = kNever;
  bool has_told_ = false;
};

}  // namespace

Result<Layout> own_layout() {
  if (kit().empty()) return Layout{.roster = {{.node = host_name()}}};
  return read_file(kit().append(kLayoutFile))
      .and_then(from_json<Layout>)
      .map_error([](const Error&) {
        return Error{ErrorCode::forbidden,
                     "this process has a job's variables, but is no part of that job"};
      });
}

Result<Layout> own_layout_with_keys() {
  Layout layout = SHEAF_TRY(own_layout());
  if (layout.roster.size() == 1 || !layout.own().key.empty()) return layout;
  auto keyed = connect_unix(kit().append(kDoorFile))
                   .and_then([](const Fd& door) {
                     fcntl(door.get(), F_SETFL, 0);
                     return read_all(door.get(), "the keys");
                   })
                   .and_then(from_json<Layout>);
  if (keyed) return keyed;
  return fail(ErrorCode::forbidden, "only the job's own processes can start others on its nodes");
}

void serve_call(Fd connection) {
  Server(std::move(connection)).run();
  _exit(0);
}

}  // namespace sheaf::keeper
