// allowance.h: limits and licences for the length of one pass.
//
// A job that must wait has what it needs kept for it, so that smaller ones cannot starve it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "sched/line.h"

namespace sheaf::sched {

class Allowance {
 public:
  struct Shortage {
    Draw draw;
    const Line* kept_for = nullptr;  // Set if there would be enough otherwise.
  };

  explicit Allowance(const Quotas& quotas) : quotas_(quotas) {}

  // The first thing that a job lacks, if it is to start now and end by then.
  [[nodiscard]] std::optional<Shortage> shortage(const Draws& draws, Instant end) const;

  void keep(const Line& line, const Draws& draws, Instant from);
  // Gives what was kept for it, and from when.
  std::vector<std::pair<Draw, Instant>> let_go(const Line& line);

 private:
  struct Kept {
    const Line* line = nullptr;
    std::int64_t amount = 0;
    Instant from{};
  };

  const Quotas& quotas_;
  std::map<QuotaId, std::vector<Kept>> kept_;
};

}  // namespace sheaf::sched
