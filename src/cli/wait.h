// wait.h: blocks on the site until a job ends, and carries on through a restart of the site.
#pragma once

#include <chrono>
#include <optional>

#include "cli/client.h"
#include "cli/command.h"

namespace sheaf::cli {

using Deadline = std::optional<std::chrono::steady_clock::time_point>;

// How long a client that is following a job gives a lost site to come back.
inline constexpr Seconds kRestartAllowance{120};

// The job as it stands after `pause`, or sooner if it ends.
[[nodiscard]] Result<JobView> glance(Client& client, const TaskRef& id, Duration pause = {});

// Whether an array's progress is shown.
enum class Progress : std::uint8_t { on_a_terminal, hidden };

// Gives the job as it ended, or as it stood at the deadline.
[[nodiscard]] Result<JobView> await_end(Client& client, const TaskRef& id, Deadline deadline = {},
                                        Progress progress = Progress::on_a_terminal);

// Says on stderr what went wrong, if anything did.
[[nodiscard]] Exit verdict_on(const JobView& job);

// Of a job that has ended: waits for all that it has submitted, and gives the worst verdict.
[[nodiscard]] Result<Exit> await_children(Client& client, const JobView& job,
                                          Deadline deadline = {});

}  // namespace sheaf::cli
