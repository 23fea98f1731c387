// job_directory.h: reads a folder whose job.toml holds a command and the long options of `submit`,
// or else the steps of a workflow.
#pragma once

#include <string>

#include "formats/wishes.h"

namespace sheaf {

// Whether this names such a folder, or its job.toml.
[[nodiscard]] bool is_job_directory(const std::string& path, const Submitter& submitter);

// What a job.toml with `steps` says. Each step is the job directory of that name beside it.
struct WorkflowFile {
  std::string name;
  std::string directory;
  std::vector<Step> steps;
};

// Empty for a job directory that has no steps. Refuses steps that have no order, or no folder.
[[nodiscard]] Result<std::optional<WorkflowFile>> read_workflow(const std::string& path,
                                                                const Submitter& submitter);

// Arguments that the job has already come after those of its command.
[[nodiscard]] Result<void> read_job_directory(const std::string& path, Wishes& wishes);

}  // namespace sheaf
