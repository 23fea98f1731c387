// quotes.h: what this site would offer a job, be it one of its own or a peer's.
#pragma once

#include "broker/choice.h"
#include "core/turn.h"

namespace sheaf::core {

// At a pace of 1.
[[nodiscard]] Duration expected_run(SiteState& state, const User& user, const Terms& terms);

// Since when it has waited, if need be at other sites.
[[nodiscard]] Instant waiting_since(const SiteState& state, const Job& job);

// A job that has its queue here.
struct Subject {
  const User* user = nullptr;
  const Terms* terms = nullptr;
  Duration run{};  // At a pace of 1.
  Instant since{};
  std::optional<JobId> job;
};

struct Quoted {
  SiteOffer offer;  // With no name, and not corrected.
  broker::Starts starts;
};
[[nodiscard]] Quoted quote(Turn& turn, const Subject& subject, std::int64_t tasks);
// For a task that waits in one of its engines.
[[nodiscard]] SiteOffer quote(Turn& turn, const AttemptRecord& lodged, Duration run);

}  // namespace sheaf::core
