// attachment.h: joins this process's streams, signals and ports to an interactive job's, until that
// ends. It outlasts a broken connection and a restart of the site. See model/frame.h.
#pragma once

#include <vector>

#include "base/posix.h"
#include "cli/client.h"

namespace sheaf::cli {

struct Forward {
  Fd listener;
  std::uint16_t port = 0;  // In the job.
};

struct Parting {
  JobView job;
  int signal = 0;                // That made it cancel the job.
  bool was_interrupted = false;  // It has had SIGINT.
};

[[nodiscard]] Result<Parting> attach(Client& client, const JobView& job, bool terminal,
                                     std::vector<Forward> forwards);

}  // namespace sheaf::cli
