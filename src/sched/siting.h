// siting.h: finds nodes for a line's next task: now, by preempting, or later. It changes nothing.
#pragma once

#include <optional>
#include <vector>

#include "sched/allowance.h"
#include "sched/crews.h"
#include "sched/eviction.h"
#include "sched/lots.h"

namespace sheaf::sched {

// A quick look at every node that a line could use.
struct Survey {
  Verdict verdict;         // What to say if it does not start.
  bool has_nodes = false;  // Enough of them are up and willing.
  bool has_room = false;   // Enough of them have room now, apart from reservations.
  bool uncovered = false;  // Nobody has a reservation on some of them.
  bool may_preempt = false;
  std::optional<Instant> opens;  // When the hours of one that is closed to it next suit it.
};

struct Opening {
  Berth berth;
  Instant time{};
  Crew crew;                   // The nodes that were considered with it,
  const Band* band = nullptr;  // unless they are these.
};

class Siting {
 public:
  // Considers only nodes where the line has this much clout.
  Siting(const Line& line, Clout least, Lots& lots, Books& books, const Allowance& allowance,
         Instant now)
      : line_(line), least_(least), lots_(lots), books_(books), allowance_(allowance), now_(now) {}

  [[nodiscard]] Survey survey() const;

  // If there is none, the verdict is made to say why.
  [[nodiscard]] std::optional<Berth> berth_now(Verdict& verdict) const;
  // One for each of its nodes, or none.
  [[nodiscard]] std::vector<Eviction> evictions(EvictionPlans& plans) const;
  // The earliest, among the nodes where it has most clout: there it is least likely to lose them.
  [[nodiscard]] std::optional<Opening> opening() const;

 private:
  // What a survey has found so far.
  struct Tally {
    int usable = 0;
    int roomy = 0;
    const Lot* fenced = nullptr;
  };

  [[nodiscard]] Crowd* crowd() const { return line_.shape->bar ? nullptr : line_.crowd; }
  [[nodiscard]] bool survey_each(Survey& survey, Tally& tally) const;
  void survey_crowd(Survey& survey, Tally& tally) const;
  void count_room(const Candidate& candidate, Survey& survey, Tally& tally) const;
  [[nodiscard]] std::span<const Band> bands() const;
  [[nodiscard]] std::optional<Opening> opening_in(const Band& band) const;
  [[nodiscard]] std::optional<Opening> opening_in_crowd() const;
  [[nodiscard]] bool is_open(const Candidate& candidate) const;
  [[nodiscard]] std::optional<Draw> over_limit_on(const Candidate& candidate) const;
  [[nodiscard]] std::vector<Crew> crews(Verdict* verdict = nullptr) const;
  [[nodiscard]] std::optional<Place> place_now(const Candidate& candidate, Verdict& verdict) const;
  [[nodiscard]] std::optional<Opening> opening_in(const Crew& crew) const;

  const Line& line_;
  Clout least_;
  Lots& lots_;
  Books& books_;
  const Allowance& allowance_;
  Instant now_;
};

}  // namespace sheaf::sched
