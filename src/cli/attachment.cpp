#include "cli/attachment.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/process.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/vigil.h"
#include "exec/conduit.h"
#include "exec/ledger.h"
#include "model/control.h"

namespace sheaf::cli {
namespace {

using keeper::Clock;
using keeper::Moment;
using keeper::Poll;

constexpr Seconds kBeat{1};
constexpr int kMostUnanswered = 5;

Fd hear_users_signals() {
  std::vector<int> heard;
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH}) {
    // What `nohup` or a shell has set aside stays so.
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) heard.push_back(number);
  }
  for (const int number : {SIGPIPE, SIGTTIN}) std::ignore = std::signal(number, SIG_IGN);
  return hear_signals(heard);
}

// The connection to the site, for as long as it lasts.
class Line {
 public:
  explicit Line(net::Channel channel) : channel_(std::move(channel)) {}

  void watch(Poll& poll) const {
    poll.watch(channel_.descriptor());
    if (channel_.has_read_ahead()) poll.wake_by({});
  }

  // The site reads without fail, so this never waits for long.
  [[nodiscard]] bool send(const std::vector<Frame>& frames) {
    std::string text;
    for (const Frame& frame : frames) text.append(to_json(frame)).push_back('\n');
    return text.empty() || channel_.write_all(text);
  }

  // Nothing if the connection has broken.
  [[nodiscard]] std::optional<std::vector<Frame>> receive() {
    std::array<char, 64 * kKiB> block;
    const Result<net::Step> step = channel_.try_read(block);
    if (!step) return std::nullopt;
    std::size_t end = received_.size();
    received_.append(block.data(), step->bytes);
    std::vector<Frame> frames;
    for (; (end = received_.find('\n', end)) != std::string::npos; end = 0) {
      if (auto frame = from_json<Frame>(std::string_view(received_).substr(0, end)))
        frames.push_back(*std::move(frame));
      received_.erase(0, end + 1);
    }
    return frames;
  }

 private:
  net::Channel channel_;
  std::string received_;
};

class Attachment {
 public:
  Attachment(Client& client, const JobView& job, bool terminal, std::vector<Forward> forwards)
      : client_(client),
        job_(job),
        id_(job.id),
        wants_terminal_(terminal),
        forwards_(std::move(forwards)),
        vigil_(job) {}

  Result<Parting> run() {
    std::optional<Result<JobView>> end;
    while (!end || !conduit_.has_written_all()) {
      if (!end) speak();
      Poll poll;
      poll.watch(signals_.get());
      conduit_.watch(poll);
      if (!end) watch_job(poll);
      poll.wait();

      conduit_.move(poll);
      for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
        const int number = static_cast<int>(info.ssi_signo);
        was_interrupted_ = was_interrupted_ || number == SIGINT;
        if (end && number != SIGWINCH) return Parting{SHEAF_TRY(*end), number, was_interrupted_};
        SHEAF_TRY(pass_on(number));
        if (cancelled_by_ != 0 && is_cut_off()) return Parting{job_, number, was_interrupted_};
      }
      if (end) continue;
      hear();
      for (const Forward& forward : forwards_) {
        if (poll.stirred(forward.listener.get())) accept(forward);
      }
      if (poll.stirred(vigil_.descriptor())) end = vigil_.end();
    }
    SHEAF_TRY(conduit_.writing());
    return Parting{SHEAF_TRY(*end), cancelled_by_, was_interrupted_};
  }

 private:
  [[nodiscard]] bool is_cut_off() const { return unanswered_ > kMostUnanswered; }

  void watch_job(Poll& poll) const {
    poll.watch(vigil_.descriptor());
    if (line_) line_->watch(poll);
    poll.wake_by(next_beat_);
    for (const Forward& forward : forwards_) {
      if (has_begun_) poll.watch(forward.listener.get());
    }
  }

  void dial() {
    auto channel = client_.open_stream({.path = job_path(id_, "console")});
    if (channel) line_.emplace(*std::move(channel));
  }

  void speak() {
    if (Clock::now() >= next_beat_) {
      if (!line_) dial();
      if (has_begun_ && unanswered_++ == kMostUnanswered) {
        raw_.reset();  // Or there would be no key to leave by.
        warn(fmt::format("lost touch with job {}, and still trying; Ctrl-C gives it up",
                         id_.text()));
      }
      ledger_.beat(true);
      next_beat_ = Clock::now() + kBeat;
    }
    for (Frame& frame : conduit_.take()) ledger_.send(std::move(frame));
    if (line_ && !line_->send(ledger_.take())) line_.reset();
  }

  void hear() {
    auto frames = line_ ? line_->receive() : std::nullopt;
    if (!frames) return line_.reset();
    for (Frame& frame : *frames) {
      if (frame.session != ledger_.session()) meet(frame.session);
      const std::optional<Frame> next = ledger_.hear(std::move(frame));
      if (next) next->kind == FrameKind::open ? begin() : conduit_.hear(*next);
      unanswered_ = 0;
      if (has_begun_ && wants_terminal_ && !raw_) raw_.emplace();
    }
  }

  // Again, if the job is requeued.
  void meet(const std::string& session) {
    has_begun_ = false;
    raw_.reset();
    conduit_ = {};
    ledger_ = keeper::Ledger(session);
    ledger_.send({.kind = FrameKind::resize, .value = window_size()});
  }

  void begin() {
    has_begun_ = true;
    vigil_.hush();
    conduit_.add(STDIN_FILENO, keeper::copy_of(STDIN_FILENO), {});
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      conduit_.add(stream, {}, keeper::copy_of(stream));
  }

  Result<void> pass_on(int number) {
    if (number == SIGWINCH) {
      if (!ledger_.session().empty())
        ledger_.send({.kind = FrameKind::resize, .value = window_size()});
      return {};
    }
    // A shell on a terminal ignores most signals, and its keys do not come this way.
    if (has_begun_ && line_ && !wants_terminal_ && !is_cut_off()) {
      ledger_.send({.kind = FrameKind::signal, .value = number});
      return {};
    }
    cancelled_by_ = number;
    const auto done = client_.call({.method = "POST", .path = job_path(id_, "cancel")});
    if (!done && done.error().code == ErrorCode::unreachable) return fail(done.error());
    return {};
  }

  void accept(const Forward& forward) {
    Fd socket(accept4(forward.listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) return;
    ledger_.send({FrameKind::open, next_channel_, forward.port});
    conduit_.add_connection(next_channel_++, std::move(socket));
  }

  Client& client_;
  JobView job_;  // As it was submitted.
  TaskRef id_;
  bool wants_terminal_;
  std::vector<Forward> forwards_;
  Fd signals_ = hear_users_signals();  // Before the vigil's thread, which must block them too.
  Vigil vigil_;
  std::optional<Line> line_;
  Moment next_beat_;
  keeper::Ledger ledger_;
  keeper::Conduit conduit_;
  std::uint32_t next_channel_ = keeper::kFirstConnection;
  std::optional<RawTerminal> raw_;
  bool has_begun_ = false;
  int unanswered_ = 0;  // Beats.
  int cancelled_by_ = 0;
  bool was_interrupted_ = false;
};

}  // namespace

Result<Parting> attach(Client& client, const JobView& job, bool terminal,
                       std::vector<Forward> forwards) {
  return Attachment(client, job, terminal, std::move(forwards)).run();
}

}  // namespace sheaf::cli
