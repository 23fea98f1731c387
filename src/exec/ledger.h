// ledger.h: makes one end's frames arrive once and in order, over a way that keeps their order but
// may drop any. Pure.
//
// Only the client keeps time: its beats ask for one in return, and a beat shows what was lost.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "model/frame.h"

namespace sheaf::keeper {

class Ledger {
 public:
  explicit Ledger(std::string session = {}) : session_(std::move(session)) {}

  [[nodiscard]] const std::string& session() const { return session_; }

  void send(Frame frame);
  void beat(bool wants_answer);
  // Gives the frame if it is the next one, and not the ledger's own business.
  [[nodiscard]] std::optional<Frame> hear(Frame frame);

  [[nodiscard]] bool has_news() const { return beat_ || next_ < sent(); }
  // What is to be put on the way now.
  [[nodiscard]] std::vector<Frame> take();

  // The other end has all that was sent.
  [[nodiscard]] bool is_settled() const { return kept_.empty(); }

 private:
  [[nodiscard]] std::uint64_t sent() const { return acknowledged_ + kept_.size(); }

  std::string session_;
  std::deque<Frame> kept_;
  std::uint64_t acknowledged_ = 0;
  std::uint64_t next_ = 0;  // To put on the way.
  std::uint64_t heard_ = 0;
  bool beat_ = true;
  bool wants_answer_ = false;
  bool wants_rewind_ = false;
};

}  // namespace sheaf::keeper
