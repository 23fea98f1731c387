#include "exec/ranks/call.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/json_codec.h"
#include "base/process.h"
#include "exec/conduit.h"
#include "exec/containers/container.h"
#include "exec/guidance.h"
#include "exec/keeper/link.h"
#include "exec/keeper/signals.h"
#include "exec/keeper/user_side.h"
#include "exec/kernel_files.h"
#include "exec/ranks/own_layout.h"
#include "exec/words.h"

SHEAF_JSON(sheaf::keeper::RemoteCall);
SHEAF_JSON(sheaf::Frame);

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

constexpr Duration kGrace = 2s;
// What a rank has left in the background may hold its output open.
constexpr Duration kLinger = 500ms;

// The caller's, but for those that describe a node or a rank.
void take_variables(const RemoteCall& call, const Layout& layout) {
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
    if (!has_word(kOwn, name_in(variable))) set(variable);
  }
  std::ranges::for_each(call.variables, set);
  if (own_kit().empty()) return;
  std::ranges::for_each(guidance_for(layout, own_kit()).rules, set);
  const std::string path = environment_variable("PATH");
  if (path.find(own_kit()) == std::string::npos) set("PATH=" + path + ":" + own_kit() + "/bin");
}

Result<void> make_ready(const RemoteCall& call) {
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

[[noreturn]] void become_command(const RemoteCall& call, const std::array<Fd, 3>& streams) {
  setsid();
  for (int stream = 0; stream < 3; ++stream) dup2(streams.at(stream).get(), stream);
  unblock_all_signals();
  const Words command = contained(call.arguments);
  const Result<void> ready = make_ready(call);
  const Error error = ready ? execute(words_for_exec(command).data(), environ) : ready.error();
  std::ignore = write_all(STDERR_FILENO, "sheaf: " + error.message + "\n", "the error output");
  _exit(exit_code_for(error));
}

class Callee {
 public:
  explicit Callee(Fd connection) : link_(std::move(connection)) {}

  void run() {
    while (link_.connected() || (call_ && call_->rank && !status_ && command_ > 0)) {
      Poll poll;
      link_.watch(poll);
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
        start(from_json<RemoteCall>(*line).value_or(RemoteCall{}));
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

  void start(RemoteCall call) {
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
    take_signal(exits_);
    int status = 0;
    if (!call_ || waitpid(command_, &status, WNOHANG) != command_) return;
    status_ = status;
    if (!call_->rank) return;
    deadline_ = Clock::now() + kLinger;
    // One that its caller has ended is nobody's fault.
    if (!link_.connected()) return;
    if (const auto falls = open_file(own_kit().append(kFallsFile), O_WRONLY | O_NONBLOCK))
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
    block_all_signals();
    std::ignore = std::signal(SIGCHLD, SIG_DFL);
    return hear_signals({SIGCHLD});
  }

  Link link_;
  Fd exits_ = hear_exits();
  Conduit conduit_;
  std::optional<RemoteCall> call_;
  pid_t command_ = 0;
  std::optional<int> status_;
  Moment deadline_ = kNever;
  bool has_told_ = false;
};

}  // namespace

void serve_call(Fd connection) {
  Callee(std::move(connection)).run();
  _exit(0);
}

}  // namespace sheaf::keeper
