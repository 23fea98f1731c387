// admission.h: decides whether a job is taken, and queues it.
#pragma once

#include "core/turn.h"

namespace sheaf::core {

// How the refusal of a job that is too large begins.
inline constexpr std::string_view kCouldNeverRun = "the job could never run: ";

// Refuses an expression that cannot be read, and a request that is too large for every known node,
// here or at a peer.
[[nodiscard]] Result<void> check_feasible(const Turn& turn, const sched::Profile& job,
                                          const Terms& terms);

// Warns of unknown attributes, and of a job that no node matches. It is taken, since one may join.
[[nodiscard]] std::vector<Error> warnings_about(Turn& turn, const sched::Profile& job,
                                                const Terms& terms);

// The terms under which a job may go on waiting, with `more_tasks` that are to run again.
[[nodiscard]] Result<Terms> readmit(const Turn& turn, const Job& job, Terms terms,
                                    std::int64_t more_tasks);

// The terms under which a peer's job, or a part of a reservation, would be taken.
[[nodiscard]] Result<Terms> admit_visitor_or_slot(Turn& turn, const User& user, const Terms& asked);
// The terms under which a user's job would be taken, together with `other_tasks`.
[[nodiscard]] Result<Terms> admit(Turn& turn, const Actor& actor, const Terms& asked,
                                  std::int64_t other_tasks, std::vector<Error>& warnings);

// For terms that have passed. `steps` are those of a workflow.
Job& enqueue(Turn& turn, const User& user, Terms terms,
             std::shared_ptr<const Submission> submission, std::int64_t steps = 0);

// Puts a job that has just been queued on hold, or behind its dependencies.
void start_waiting(Turn& turn, Job& job);

// A dry run gets the same answer, and changes nothing.
[[nodiscard]] Result<Reply> submit(Turn& turn, const Submit& input);

// The job as it would stand if it were queued now, apart from its id.
[[nodiscard]] StoredJob new_job(const User& user, Terms terms, Instant now);

}  // namespace sheaf::core
