#include "cli/children.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/process.h"
#include "base/sha256.h"
#include "cli/selection.h"
#include "cli/wait.h"

namespace sheaf::cli {

std::string key_for(const Client& client, std::span<const Submission> jobs) {
  if (!client.speaks_for_job()) return random_token();
  Sha256 hash;
  for (Submission job : jobs) {
    // Leaves out what tells one node or moment from another.
    Program& program = job.program;
    program.directory = program.submit_directory = program.submit_host = program.script_name =
        job.key = "";
    program.directory_inode.reset();
    job.terms.begin.reset();
    job.dry_run = false;
    hash.add(to_json(job));
  }
  // A job may well submit the same several times, so each attempt counts them.
  const std::string content = hash.hex();
  const std::string tally =
      fmt::format("{}/.sheaf-child-{}", environment_variable("SHEAF_JOB_TMPDIR"), content);
  const Result<Fd> file = open_file(tally, O_WRONLY | O_CREAT | O_APPEND);
  if (!file || !write_all(file->get(), "|", tally)) return random_token();
  return fmt::format("{} {}", content, lseek(file->get(), 0, SEEK_CUR));
}

Result<std::vector<JobView>> children_of(Client& client, const JobView& job) {
  if (job.children == 0) return {};
  return all_jobs(client, job_path(job.id, "children"), {}, {.retry_for = kRestartAllowance});
}

}  // namespace sheaf::cli
