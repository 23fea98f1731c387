#include "exec/keeper/porch.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/json.h"
#include "base/socket_pair.h"
#include "exec/keeper/descriptors.h"
#include "exec/ranks/dial.h"
#include "exec/ranks/own_layout.h"

namespace sheaf::keeper {
namespace {

constexpr std::size_t kMostStrangers = 256;  // The oldest gives way.
constexpr std::size_t kLongestLine = 200;

void say(const Fd& socket, const std::string& line) {
  send(socket.get(), (line + "\n").c_str(), line.size() + 1, MSG_NOSIGNAL);
}

}  // namespace

Result<Porch> Porch::open(const Workplace& workplace, const Start& program) {
  Porch porch;
  porch.contact_ = workplace.kit.layout().own();
  porch.contact_.machine = boot_id();
  if (program.sandbox && !program.sandbox->network) {
    if (program.invocation.seat.nodes == 1) return porch;
    return fail(ErrorCode::forbidden, "its node's owner lets no job use the network");
  }
  porch.contact_.key = random_token();
  porch.listener_ = SHEAF_TRY(listen_for(porch.contact_, workplace.setup.address));
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot start an usher"));
  porch.to_usher_ = std::move(ours);
  porch.ushers_end_ = std::move(theirs);
  return porch;
}

Result<void> Porch::open_door(const Workplace& workplace) {
  if (workplace.kit.is_private()) return {};
  const std::string path = workplace.folder.kit().append(kDoorFile);
  door_ = SHEAF_TRY(listen_as(workplace.setup.account, path));
  return {};
}

void Porch::watch(Poll& poll) const {
  poll.watch(listener_.get());
  poll.watch(door_.get());
  if (!usher_is_ready_) poll.watch(to_usher_.get());
  for (const Stranger& stranger : strangers_) poll.watch(stranger.socket.get());
  if (!strangers_.empty()) poll.wake_by(strangers_.front().deadline);
  for (const Link& insider : insiders_) insider.watch(poll);
}

bool Porch::react(const Poll& poll, const Layout& layout, const Attempt* attempt) {
  if (!usher_is_ready_ && poll.stirred(to_usher_.get())) {
    char byte = 0;
    const ssize_t count = recv(to_usher_.get(), &byte, 1, MSG_DONTWAIT);
    usher_is_ready_ = count == 1;
    if (count == 0) to_usher_ = Fd();
  }
  const Moment now = Clock::now();
  std::erase_if(strangers_, [&](Stranger& it) {
    return (poll.stirred(it.socket.get()) && hear(it)) || it.deadline <= now;
  });
  if (poll.stirred(listener_.get())) greet();
  if (poll.stirred(door_.get())) answer_door(layout, attempt);
  std::erase_if(insiders_, [&](Link& it) {
    std::ignore = it.exchange(poll);
    return it.ready() || !it.connected();
  });
  return poll.stirred(listener_.get()) || poll.stirred(door_.get());
}

void Porch::greet() {
  Stranger stranger{accept_from(listener_.get()), random_token(), "", Clock::now() + kTieSilence};
  if (!stranger.socket) return;
  expect_life_on(stranger.socket.get());
  say(stranger.socket, stranger.nonce);
  if (strangers_.size() == kMostStrangers) strangers_.pop_front();
  strangers_.push_back(std::move(stranger));
}

bool Porch::hear(Stranger& stranger) {
  std::array<char, kLongestLine> block{};
  const ssize_t count = read(stranger.socket.get(), block.data(), block.size());
  if (count <= 0) return count == 0 || errno != EAGAIN;
  std::string& said = stranger.said.append(block.data(), static_cast<std::size_t>(count));
  if (said.back() != '\n') return said.size() > kLongestLine;
  said.pop_back();

  const std::optional<Admission> admission = admit(said, contact_.key, stranger.nonce);
  if (!admission) return true;
  say(stranger.socket, admission->answer);
  if (admission->purpose == kTie) {
    insist_on_life(stranger.socket.get());
    tie_ = std::move(stranger.socket);
  } else {
    std::ignore = send_descriptor(to_usher_, stranger.socket);
  }
  return true;
}

void Porch::answer_door(const Layout& layout, const Attempt* attempt) {
  Fd socket = accept_from(door_.get());
  ucred caller{};
  socklen_t size = sizeof caller;
  if (attempt == nullptr ||
      getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &caller, &size) != 0 ||
      std::ranges::count(attempt->processes().pids(), caller.pid) == 0) {
    return;
  }
  insiders_.emplace_back(std::move(socket)).send(to_json(layout));
}

void Porch::close() {
  for (Fd* fd : {&listener_, &door_, &to_usher_, &ushers_end_}) *fd = Fd();
  strangers_.clear();
}

}  // namespace sheaf::keeper
