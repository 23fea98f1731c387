// agenda.h: what the stages of one pass share, and the moves that they all make.
#pragma once

#include <vector>

#include "sched/lots.h"
#include "sched/pass.h"
#include "sched/siting.h"

namespace sheaf::sched {

class Agenda {
 public:
  Board& board;
  const Instant now;
  const bool keeps_diary;
  Decisions decisions;
  Lots lots;
  std::vector<Line> lines;
  Allowance allowance;

  Agenda(Board& all, AttemptId& last_attempt, Instant time);

  [[nodiscard]] Siting siting(const Line& line, Clout least) {
    return {line, least, lots, board, allowance, now};
  }
  [[nodiscard]] Draws draws_of(const Line& line);
  // By its queue's hours, a limit or a licence.
  [[nodiscard]] bool is_held_back(Line& line, Survey& survey);

  // Starts the line's next task, with `limit` in place of its own if that is given.
  void start(Line& line, Berth berth, std::optional<Seconds> limit = {});
  AttemptId admit(const Line& line, Lease lease);
  // A line that is done still names its last job.
  void advance(Line& line);
  // The first of a shape's jobs that is left waiting speaks for it.
  static void judge(Line& line, const Verdict& verdict);

 private:
  void form_lines();

  AttemptId& last_attempt_;
};

}  // namespace sheaf::sched
