// amendment.h: changes to the terms of a job that is already queued.
#pragma once

#include <cstdint>

#include "core/turn.h"

namespace sheaf::core {

// The job's terms with the amendment, if the nodes could run them. Changes nothing.
[[nodiscard]] Result<Terms> amend(const Turn& turn, const Job& job, const Amendment& amendment);

// Applies them to the tasks that start from now on, and logs what changed.
void change_terms(Turn& turn, Job& job, Terms terms, const Actor& actor);

// As above, and a new time limit also reaches running tasks: anyone may shorten theirs, and only an
// administrator may extend one. Gives the number of tasks affected.
[[nodiscard]] Result<std::int64_t> update_job(Turn& turn, const Job& job,
                                              const Amendment& amendment, const Actor& actor);

}  // namespace sheaf::core
