// handover.h: decides, task by task, what an engine gets of the work that agents have left.
#pragma once

#include "sched/line.h"
#include "sched/offers.h"
#include "sched/pass.h"

namespace sheaf::sched {

class Handover {
 public:
  Handover(Board& board, Decisions& decisions, Instant now)
      : board_(board), decisions_(decisions), now_(now), offers_(board, now) {}

  // Of the offers that an agent with room now would have to beat, the best.
  [[nodiscard]] std::optional<Offer> pacemaker(const Line& line);
  [[nodiscard]] Bar bar_of(const Line& line, const Offer& offer) const {
    return {length_of(line), now_ - offer.par()};
  }

  // The offer that the line's next task should take. With none, the rest of the line stays, and its
  // shape is left with the offers that it has had.
  [[nodiscard]] std::optional<Offer> choose(const Line& line);
  // Must follow the choice, once the board has the attempt.
  void lodge(const Line& line, const Offer& offer, AttemptId attempt);

 private:
  [[nodiscard]] Duration length_of(const Line& line) const;
  [[nodiscard]] bool is_awaited(const Offer& offer) const;

  Board& board_;
  Decisions& decisions_;
  Instant now_;
  Offers offers_;
  std::map<const Shape*, std::int64_t> placed_;  // In this pass.
  std::size_t placements_counted_ = 0;
  std::optional<Instant> rival_;  // The second best for the last choice.
};

}  // namespace sheaf::sched
