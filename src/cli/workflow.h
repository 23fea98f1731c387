// workflow.h: submits a workflow, and draws one.
#pragma once

#include "cli/client.h"
#include "formats/job_directory.h"
#include "model/file_views.h"

namespace sheaf::cli {

struct QueuedWorkflow {
  JobDetail job;
  bool is_trial = false;
  bool wait = false;
};

// The options hold for every step, but for the name. Prints any warnings.
[[nodiscard]] Result<QueuedWorkflow> queue_workflow(Client& client, const WorkflowFile& file,
                                                    const ParsedWords& words,
                                                    const Submitter& submitter);

// Each step stands to the right of those that it needs.
void print_steps(const JobDetail& workflow);
void print_children(const JobDetail& parent);

// A job's results go into the directory, and each step's into the folder of its name there.
[[nodiscard]] Result<Fetched> fetch_all(Client& client, const JobDetail& job,
                                        const std::string& directory);

}  // namespace sheaf::cli
