#include "exec/keeper/console.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <csignal>

#include "base/socket_pair.h"
#include "exec/keeper/descriptors.h"
#include "exec/keeper/user_side.h"

namespace sheaf::keeper {
namespace {

using namespace std::chrono_literals;

// For a client to take the last output, while the attempt still holds its nodes.
constexpr Duration kDrainTime = 10min;
constexpr Duration kHurriedDrainTime = 2s;
constexpr std::size_t kMostChannels = 256;

bool join(pid_t process, const char* kind) {
  const Result<Fd> space = open_file("/proc/" + std::to_string(process) + "/ns/" + kind, O_RDONLY);
  return space && setns(space->get(), 0) == 0;
}

// A socket belongs to the network and the user of whoever made it, so a child does that.
Fd socket_of_the_job(pid_t first, const std::optional<Sandbox>& sandbox,
                     const std::optional<Account>& account) {
  const bool is_apart = sandbox && !sandbox->network && sandbox->isolation != Isolation::none;
  Result<SocketPair> ends = socket_pair("cannot make a socket");
  if (!ends || (is_apart && !sandbox->has_own_root())) return {};
  const pid_t child = fork();
  if (child == 0) {
    const bool is_inside =
        !is_apart ||
        ((sandbox->isolation == Isolation::own_uid || join(first, "user")) && join(first, "net"));
    if (is_inside && become(account))
      std::ignore =
          send_descriptor(ends->theirs, Fd(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0)));
    _exit(0);
  }
  if (child > 0) waitpid(child, nullptr, 0);
  return receive_descriptor(ends->ours);
}

}  // namespace

Console::Console(const Start& program, std::optional<Account> account)
    : wants_terminal_(program.invocation.streams == Streams::terminal),
      sandbox_(program.sandbox),
      account_(std::move(account)),
      ledger_(random_token().substr(0, 8)) {}

Result<std::array<Fd, 3>> Console::open_streams() {
  std::array<Fd, 3> theirs = SHEAF_TRY(wants_terminal_ ? open_terminal() : conduit_.open_pipes());
  // So that the job can open /dev/stdout.
  for (const Fd& stream : theirs) {
    if (account_) std::ignore = fchown(stream.get(), account_->uid, account_->gid);
  }
  is_open_ = true;
  return theirs;
}

Result<std::array<Fd, 3>> Console::open_terminal() {
  terminal_ = SHEAF_TRY(open_file("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK));
  unlockpt(terminal_.get());
  const Fd other(ioctl(terminal_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (!other) return os_error("cannot make a terminal");
  if (unsigned number = 0; ioctl(terminal_.get(), TIOCGPTN, &number) == 0)
    device_ = "/dev/pts/" + std::to_string(number);
  termios modes{};
  tcgetattr(other.get(), &modes);
  modes.c_iflag |= IUTF8;
  tcsetattr(other.get(), TCSANOW, &modes);
  resize();
  conduit_.add(STDIN_FILENO, {}, copy_of(terminal_.get()));
  conduit_.add(STDOUT_FILENO, copy_of(terminal_.get()), {});
  return std::array{copy_of(other.get()), copy_of(other.get()), copy_of(other.get())};
}

void Console::resize() const {
  const std::int64_t size = size_.value_or(0);
  const winsize window{.ws_row = static_cast<unsigned short>(size >> 16),
                       .ws_col = static_cast<unsigned short>(size)};
  if (terminal_) ioctl(terminal_.get(), TIOCSWINSZ, &window);
}

// Input that came sooner would be lost if the attempt were handed back.
void Console::launched(pid_t first) {
  first_ = first;
  ledger_.send({FrameKind::open, STDIN_FILENO});
}

void Console::program_ended() {
  conduit_.read_the_rest();
  first_ = 0;
  deadline_ = Clock::now() + (is_hurried_ ? kHurriedDrainTime : kDrainTime);
}

void Console::hurry() {
  is_hurried_ = true;
  if (deadline_ != kNever) deadline_ = std::min(deadline_, Clock::now() + kHurriedDrainTime);
}

void Console::watch(Poll& poll) const {
  conduit_.watch(poll);
  if (!is_settled()) poll.wake_by(deadline_);
}

void Console::react(const Poll& poll) {
  conduit_.move(poll);
  for (Frame& frame : conduit_.take()) ledger_.send(std::move(frame));
}

void Console::hear(Frame given) {
  std::optional<Frame> frame = ledger_.hear(std::move(given));
  if (!frame) return;
  if (frame->channel == STDIN_FILENO && wants_terminal_) {
    // A terminal's input has no other end. Within a line, the first only hands that over.
    if (frame->kind == FrameKind::end)
      frame = {.kind = FrameKind::data, .bytes = std::string(is_within_line_ ? 2 : 1, '\x04')};
    if (frame->kind == FrameKind::data) is_within_line_ = !frame->bytes.ends_with('\n');
  }
  if (frame->kind == FrameKind::resize) {
    size_ = frame->value;
    resize();
  } else if (frame->kind == FrameKind::signal) {
    if (first_ > 0) kill(-first_, static_cast<int>(frame->value));
  } else if (frame->kind == FrameKind::open) {
    connect(frame->channel, static_cast<std::uint16_t>(frame->value));
  } else {
    conduit_.hear(*frame);
  }
}

void Console::connect(std::uint32_t channel, std::uint16_t port) {
  if (channel < kFirstConnection) return;
  Fd socket = first_ > 0 && conduit_.size() < kMostChannels
                  ? socket_of_the_job(first_, sandbox_, account_)
                  : Fd();
  const sockaddr_in place{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (socket &&
      (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0 ||
       errno == EINPROGRESS))
    return conduit_.add_connection(channel, std::move(socket));
  for (const FrameKind kind : {FrameKind::deaf, FrameKind::end}) ledger_.send({kind, channel});
}

std::vector<Frame> Console::take() {
  return ledger_.has_news() ? ledger_.take() : std::vector<Frame>();
}

bool Console::is_settled() const {
  return !is_open_ || (conduit_.has_read_all() && ledger_.is_settled()) ||
         Clock::now() >= deadline_;
}

}  // namespace sheaf::keeper
