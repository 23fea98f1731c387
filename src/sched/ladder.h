// ladder.h: when each of some CPUs comes free, with jobs served in the order in which they come.
//
// It knows nothing of nodes or backfill, so that a queue of any length is quick to work through.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/engine.h"

namespace sheaf::sched {

class Ladder {
 public:
  Ladder(const std::vector<FreedCpus>& freed, Instant now);

  // Empty if there are never so many.
  [[nodiscard]] std::optional<Instant> start_for(std::int64_t cpus) const;
  // The first moment after now at which any come free.
  [[nodiscard]] std::optional<Instant> next_change() const;
  // Takes the first that come free, and has them back at `until`.
  void take(std::int64_t cpus, Instant until);

  // No more than `most` steps: neighbours are merged, at the later one's time.
  [[nodiscard]] std::vector<FreedCpus> steps(std::size_t most) const;

 private:
  Instant now_;
  std::map<Instant, std::int64_t> freed_;
};

}  // namespace sheaf::sched
