// briefing.h: reads from the store what the core does not keep, to launch an attempt or to say
// where its output went.
#pragma once

#include <string>

#include "model/link.h"
#include "model/policy.h"
#include "store/reader.h"

namespace sheaf::site {

// What all of a job's attempts have in common.
struct Briefing {
  StoredJob job;
  Program program;
};

[[nodiscard]] Briefing brief(store::Reader& reader, JobId job);

[[nodiscard]] Origin origin_of(const std::string& site_id, const StoredJob& job,
                               const AttemptRecord& attempt);

// `row` is empty unless the job is a sweep.
[[nodiscard]] Invocation invocation_of(const Briefing& briefing, const AttemptRecord& attempt,
                                       SweepRow row, const std::string& site, bool node_has_gpus);

// An attempt as its files concern the site.
struct Assignment {
  AttemptId attempt{};
  User user;
  std::string directory;
  std::optional<std::uint64_t> directory_inode;
  Invocation invocation;
  Digest own_inputs;  // Without any checkpoint.
  // The last part of `directory` is to be made, and the inode is that of the folder above.
  bool has_own_folder = false;
};

[[nodiscard]] Assignment assignment_of(store::Reader& reader, const Briefing& briefing,
                                       const AttemptRecord& attempt, const std::string& site);

// Without the payload.
[[nodiscard]] link::Launch launch_of(const Briefing& briefing, const AttemptRecord& attempt,
                                     Invocation invocation, const Policy& policy);

}  // namespace sheaf::site
