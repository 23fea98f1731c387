// outlook.h: when a site would start a job, by its own plan.
//
// Running jobs end as predicted. Waiting ones that the site would put first are fitted in, and then
// the job is. This is done for the resource that is scarcest for it, and for each limit that binds
// it. It takes microseconds where a forecast takes milliseconds, because every peer's every job
// asks.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sched/board.h"

namespace sheaf::broker {

struct Applicant {
  const sched::Profile* profile = nullptr;
  const sched::Prospects* prospects = nullptr;
  sched::PartyId party = 0;
  Duration length{};
  Instant since{};
  std::optional<JobId> job;  // If it is in the backlog already.
};

// Work that a site has promised to take, and that is not in its backlog yet.
struct Promise {
  const Request* request = nullptr;
  Duration length{};
};

// Of a job's tasks, in order.
struct Starts {
  std::vector<Instant> first;  // Empty if nothing that is up could run it.
  Duration interval{};         // Between those that follow.

  [[nodiscard]] Instant of(std::int64_t task) const;
};

inline constexpr std::int64_t kMostStarts = 256;

[[nodiscard]] Starts starts_for(const sched::Board& board, std::span<const Promise> promises,
                                const Applicant& applicant, std::int64_t tasks, Instant now);

}  // namespace sheaf::broker
