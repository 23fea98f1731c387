#include "site/hatches.h"

#include "base/socket_pair.h"

namespace sheaf::site {

void Hatches::hear(AttemptId attempt, const Frame& frame) {
  const Key key{attempt, frame.session};
  if (frame.kind == FrameKind::exit) return void(lines_.erase(key));
  if (frame.kind == FrameKind::open && !lines_.contains(key)) open(key);
  const auto line = lines_.find(key);
  if (line == lines_.end() || frame.number != line->second.heard++ ||
      !line->second.splice->hear(frame)) {
    lines_.erase(key);
    return send_(attempt, hang_up_on(frame));
  }
  line->second.silence.after(kCallPatience, [this, key] { lines_.erase(key); });
  if (frame.kind == FrameKind::beat) say(key, {FrameKind::beat});
}

void Hatches::open(const Key& key) {
  const AttemptId attempt = key.first;
  // The ends of some may have been lost.
  const auto others = std::distance(lines_.lower_bound({attempt, ""}),
                                    lines_.lower_bound({AttemptId{raw(attempt) + 1}, ""}));
  if (std::cmp_greater_equal(others, 2 * kMostCalls)) return;
  Result<SocketPair> ends = socket_pair("cannot take a call");
  if (!ends) return;
  lines_.try_emplace(key, loop_).first->second.splice = std::make_unique<net::Splice>(
      loop_, net::Channel(std::move(ends->ours)), std::bind_front(&Hatches::say, this, key));
  net::serve_attempt(loop_, net::Channel(std::move(ends->theirs)), attempt, api_);
}

void Hatches::say(const Key& key, Frame frame) {
  frame.session = key.second;
  frame.number = lines_.at(key).sent++;
  frame.is_call = true;
  send_(key.first, std::move(frame));
}

}  // namespace sheaf::site
