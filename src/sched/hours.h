// hours.h: when a queue is open. Windows follow the wall clock, so a night is an hour longer or
// shorter when the clocks change.
#pragma once

#include <optional>
#include <vector>

#include "model/policy.h"

namespace sheaf::sched {

struct OpenSpell {
  Instant from;  // No earlier than the time that was asked about.
  std::optional<Instant> until;
};

// The present one, or else the next. Empty if the queue never opens again.
[[nodiscard]] std::optional<OpenSpell> open_spell(const Hours& hours, Instant now);

// The first moment from `now` on at which a job with this limit may start, if there is one.
[[nodiscard]] std::optional<Instant> first_start(const Hours& hours, std::optional<Seconds> limit,
                                                 Instant now);

// The same for a job that must suit them all.
[[nodiscard]] std::optional<Instant> first_start(const std::vector<const Hours*>& all,
                                                 std::optional<Seconds> limit, Instant now);

}  // namespace sheaf::sched
