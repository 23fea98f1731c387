// supply.h: how much of one resource is free from now on, as jobs are fitted into it one by one.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "base/time.h"

namespace sheaf::broker {

class Supply {
 public:
  using Returns = std::vector<std::pair<Instant, std::int64_t>>;

  // `taken` says how much is in use, and until when.
  Supply(std::int64_t capacity, Returns taken, Instant now);

  struct Batch {
    std::int64_t amount = 0;  // For each task. More than there is counts as all of it.
    Duration length{};
    std::int64_t tasks = 1;
    Instant not_before{};
  };
  // Gives each task the first gap that it fits, and notes the first `noted` starts. Once the plan
  // is long, further work counts by its volume alone, so that the cost is bounded.
  std::vector<Instant> fit(const Batch& batch, std::int64_t noted = 0);

  // Between the starts of such tasks, when they have it all to themselves.
  [[nodiscard]] Duration interval(const Batch& batch) const;

 private:
  // It lasts until the next one begins, and the last for ever.
  struct Step {
    Instant from;
    std::int64_t free = 0;
  };

  // The first moment with room for one, and the least that is free while it lasts.
  [[nodiscard]] Step first_gap(std::int64_t amount, Duration length, Instant not_before) const;
  void take(std::int64_t amount, Instant from, Instant until);
  std::size_t split_at(Instant time);

  std::int64_t capacity_;
  std::vector<Step> steps_;
  int fittings_ = 0;
  Duration backlog_{};  // For which the work that was not fitted would take it all.
};

}  // namespace sheaf::broker
