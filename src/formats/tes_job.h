// tes_job.h: a TES task as a job, whose script is the task itself.
//
// The job is portable, unless the task names files of a shared file system. Then it runs in place.
#pragma once

#include <array>
#include <string_view>

#include "model/submission.h"
#include "model/tes.h"

namespace sheaf {

inline constexpr std::array<std::string_view, 6> kBackendParameters{
    "queue", "account", "time", "gpus", "site", "requirements"};

// `login` is the environment that the user would have in place. A portable job's luggage lacks its
// inputs, which are an empty tree.
[[nodiscard]] Result<Submission> job_for(tes::Task task, Environment login);

}  // namespace sheaf
