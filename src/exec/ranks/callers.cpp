#include "exec/ranks/callers.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "base/json.h"
#include "base/process.h"
#include "base/socket_pair.h"
#include "exec/conduit.h"
#include "exec/keeper/link.h"
#include "exec/keeper/signals.h"
#include "exec/keeper/user_side.h"
#include "exec/ranks/dial.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLongestLine = 64 * kKiB;
// For the others to say their last, once one has failed.
constexpr Duration kGrace = 2s;

Result<Fd> call_own_node() {
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot start a process"));
  const pid_t pid = fork();
  if (pid < 0) return os_error("cannot start a process");
  if (pid > 0) return std::move(ours);
  constexpr int kOwn = STDERR_FILENO + 1;
  dup2(theirs.get(), kOwn);
  closefrom(kOwn + 1);
  fcntl(kOwn, F_SETFD, FD_CLOEXEC);
  fcntl(kOwn, F_SETFL, O_NONBLOCK);
  drop_streams();
  serve_call(Fd(kOwn));
}

struct Line {
  Link link;
  std::string label;
  std::array<std::string, 3> unfinished;  // For each stream.
};

class Attendant {
 public:
  Attendant(std::vector<Caller> callers, Manner manner)
      : signals_(hear_signals(manner.passes_signals
                                  ? std::vector{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}
                                  : std::vector<int>())) {
    for (Caller& caller : callers) {
      fcntl(caller.connection.get(), F_SETFL, O_NONBLOCK);
      Line& line = lines_.emplace_back(Line{Link(std::move(caller.connection)), caller.label});
      if (lines_.size() > 1 || !manner.has_input) line.link.send(to_json(Frame{FrameKind::end}));
    }
    if (manner.has_input) input_.add(0, copy_of(STDIN_FILENO), {});
    // Reading a terminal from the background then ends the input, and does not stop the process.
    std::ignore = std::signal(SIGTTIN, SIG_IGN);
  }

  std::optional<Ending> run() {
    while (std::ranges::any_of(lines_, &Link::connected, &Line::link) && Clock::now() < deadline_) {
      Poll poll;
      poll.watch(signals_.get());
      input_.watch(poll);
      for (const Line& line : lines_) line.link.watch(poll);
      poll.wake_by(deadline_);
      poll.wait();

      while (const auto info = take_signal(signals_)) {
        was_signalled_ = true;
        if (info->ssi_code != SI_QUEUE) signal_all(static_cast<int>(info->ssi_signo));
      }
      input_.move(poll);
      for (const Frame& frame : input_.take()) lines_.front().link.send(to_json(frame));
      for (std::size_t at = 0; at < lines_.size(); ++at) {
        if (lines_[at].link.exchange(poll)) hear(at);
      }
    }
    if (has_lost_output_ && !failure_) return Ending{0, W_EXITCODE(1, 0)};
    return failure_;
  }

 private:
  void hear(std::size_t at) {
    Line& line = lines_[at];
    while (const auto text = line.link.take_line()) {
      const Frame frame = from_json<Frame>(*text).value_or(Frame{});
      if (frame.kind == FrameKind::exit) return end(at, static_cast<int>(frame.value));
      if (frame.channel == 0 && at == 0) input_.hear(frame);
      if (frame.kind != FrameKind::data || (frame.channel != 1 && frame.channel != 2)) continue;
      line.unfinished.at(frame.channel) += frame.bytes;
      print(line, static_cast<int>(frame.channel), false);
      line.link.send(to_json(Frame{FrameKind::credit, frame.channel, std::ssize(frame.bytes)}));
    }
    if (!line.link.connected()) end(at, std::nullopt);
  }

  void print(Line& line, int stream, bool is_last) {
    std::string& text = line.unfinished.at(stream);
    const bool may_mix = lines_.size() > 1 || !line.label.empty();
    const std::size_t whole =
        is_last || !may_mix || text.size() > kLongestLine ? text.size() : text.rfind('\n') + 1;
    std::string printed;
    for (std::size_t at = 0; at < whole;) {
      const std::size_t next =
          line.label.empty() ? whole : std::min(text.find('\n', at), whole - 1) + 1;
      printed.append(line.label).append(text, at, next - at);
      at = next;
    }
    text.erase(0, whole);
    const Result<void> written = write_all(stream, printed, "the output");
    if (written) return;
    if (errno != EPIPE && !std::exchange(has_lost_output_, true))
      std::ignore = write_all(STDERR_FILENO, "sheaf: " + written.error().message + "\n", "");
    line.link.send(to_json(Frame{FrameKind::deaf, static_cast<std::uint32_t>(stream)}));
  }

  void end(std::size_t at, std::optional<int> status) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) print(lines_[at], stream, true);
    lines_[at].link = {};
    if (status == 0 || failure_) return;
    failure_ = {at, status};
    // Those that have been signalled take the time that their sender gives them.
    if (was_signalled_) return;
    signal_all(SIGTERM);
    deadline_ = Clock::now() + kGrace;
  }

  void signal_all(int number) {
    for (Line& line : lines_)
      line.link.send(to_json(Frame{.kind = FrameKind::signal, .value = number}));
  }

  Fd signals_;
  std::vector<Line> lines_;
  Conduit input_;
  std::optional<Ending> failure_;
  bool was_signalled_ = false;
  bool has_lost_output_ = false;
  Moment deadline_ = kNever;
};

}  // namespace

Result<Fd> place_call(const Layout& layout, int place, RemoteCall call) {
  std::error_code ignored;
  call.directory = std::filesystem::current_path(ignored);
  call.environment = own_environment();
  umask(call.umask = umask(0));
  for (const int resource : kCarriedLimits) {
    rlimit limit{};
    getrlimit(resource, &limit);
    call.limits.push_back(limit.rlim_cur);
  }
  Fd connection =
      SHEAF_TRY(place == layout.self ? call_own_node() : dial(layout.roster.at(place), kCall));
  fcntl(connection.get(), F_SETFL, 0);
  SHEAF_TRY(
      write_all(connection.get(), to_json(call) + "\n", "to node " + layout.roster.at(place).node));
  return connection;
}

std::optional<Ending> attend(std::vector<Caller> callers, Manner manner) {
  return Attendant(std::move(callers), manner).run();
}

}  // namespace sheaf::keeper
