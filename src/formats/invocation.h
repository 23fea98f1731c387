// invocation.h: fills in a job's patterns, placeholders and variables for one attempt. Pure.
#pragma once

#include <string>
#include <vector>

#include "model/execution.h"
#include "model/submission.h"

namespace sheaf {

struct AttemptFacts {
  JobId job{};
  TaskIndex task = 0;
  JobId task_number{};  // What Slurm calls the task's own job id. The job's id if it is no array.
  int attempt = 1;
  std::string user;
  std::string site;
  std::string node;  // That runs the script.
  std::vector<std::string>
      nodes;          // All of them, that one first. It may be left out if it is alone.
  Request request;    // As it stood when the attempt began.
  Resources granted;  // More than the request, for an exclusive job.
  std::vector<std::string> gpu_ids;
  int gpu_permille = kWholeGpu;
  bool node_has_gpus = false;  // Then a job that was given none must see none.
  SweepRow row;
};

[[nodiscard]] Invocation make_invocation(const Terms& terms, const Program& program,
                                         const AttemptFacts& facts);

}  // namespace sheaf
