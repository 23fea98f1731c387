#include "exec/ledger.h"

#include <algorithm>
#include <utility>

namespace sheaf::keeper {

void Ledger::send(Frame frame) {
  frame.number = sent();
  kept_.push_back(std::move(frame));
}

void Ledger::beat(bool wants_answer) {
  beat_ = true;
  wants_answer_ = wants_answer_ || wants_answer;
}

std::optional<Frame> Ledger::hear(Frame frame) {
  const bool is_numbered = frame.kind != FrameKind::beat && frame.kind != FrameKind::rewind;
  if (!is_numbered && frame.value != 0) beat_ = true;
  if (frame.session != session_) return std::nullopt;

  for (; acknowledged_ < frame.heard && !kept_.empty(); ++acknowledged_) kept_.pop_front();
  next_ = frame.kind == FrameKind::rewind ? acknowledged_ : std::max(next_, acknowledged_);
  if (!is_numbered && frame.number > heard_) beat_ = wants_rewind_ = true;
  if (!is_numbered || frame.number != heard_) return std::nullopt;
  ++heard_;
  beat_ = true;
  return frame;
}

std::vector<Frame> Ledger::take() {
  std::vector<Frame> frames;
  for (; next_ < sent(); ++next_) frames.push_back(kept_[next_ - acknowledged_]);
  if (std::exchange(beat_, false)) {
    frames.push_back(
        {.kind = std::exchange(wants_rewind_, false) ? FrameKind::rewind : FrameKind::beat,
         .value = std::exchange(wants_answer_, false) ? 1 : 0,
         .number = next_});
  }
  for (Frame& frame : frames) {
    frame.session = session_;
    frame.heard = heard_;
  }
  return frames;
}

}  // namespace sheaf::keeper
