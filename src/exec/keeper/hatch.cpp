#include "exec/keeper/hatch.h"

#include "exec/keeper/descriptors.h"
#include "exec/keeper/folder.h"

namespace sheaf::keeper {
namespace {

// A site that has restarted, or has missed a frame, answers a beat by hanging up.
constexpr Seconds kBeat{2};

}  // namespace

Result<void> Hatch::open(const std::string& path, const std::optional<Account>& account) {
  if (!listener_) listener_ = SHEAF_TRY(listen_as(account, path));
  return {};
}

void Hatch::hang_up() {
  calls_.clear();
  said_.clear();
  while (listener_ && accept_from(listener_.get())) continue;
}

void Hatch::watch(Poll& poll) const {
  // Without an agent nothing takes the frames, and further callers must wait.
  if (calls_.size() < kMostCalls && said_.empty()) poll.watch(listener_.get());
  for (const auto& [session, call] : calls_) {
    call.conduit.watch(poll);
    poll.wake_by(call.beat_at);
  }
}

void Hatch::react(const Poll& poll) {
  const Moment now = Clock::now();
  for (auto at = calls_.begin(); at != calls_.end();) {
    auto& [session, call] = *at;
    call.conduit.move(poll);
    for (Frame& frame : call.conduit.take()) say(session, call, std::move(frame));
    if (now >= call.beat_at) say(session, call, {FrameKind::beat});
    const bool is_over = call.conduit.size() == 0 || now > call.heard_at + kCallPatience;
    if (is_over) say(session, call, {FrameKind::exit});
    at = is_over ? calls_.erase(at) : std::next(at);
  }
  Fd caller = poll.stirred(listener_.get()) ? accept_from(listener_.get()) : Fd();
  if (!caller) return;
  auto& [session, call] =
      *calls_.try_emplace(random_token().substr(0, 16), Call{.heard_at = now}).first;
  call.conduit.add_connection(kFirstConnection, std::move(caller));
  say(session, call, {FrameKind::open});
}

void Hatch::hear(const Frame& frame) {
  const auto found = calls_.find(frame.session);
  if (found == calls_.end()) return;
  Call& call = found->second;
  if (frame.kind == FrameKind::exit || frame.number != call.heard++) {
    if (frame.kind != FrameKind::exit) said_.push_back(hang_up_on(frame));
    calls_.erase(found);
    return;
  }
  call.heard_at = Clock::now();
  call.conduit.hear({frame.kind, kFirstConnection, frame.value, frame.bytes});
}

void Hatch::say(const std::string& session, Call& call, Frame frame) {
  frame.session = session;
  frame.number = call.sent++;
  frame.is_call = true;
  said_.push_back(std::move(frame));
  call.beat_at = Clock::now() + kBeat;
}

}  // namespace sheaf::keeper
