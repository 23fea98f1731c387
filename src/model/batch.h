// batch.h: many separate jobs in one request, which share a script, an environment and any inputs.
#pragma once

#include "base/size.h"
#include "model/submission.h"

namespace sheaf {

inline constexpr std::int64_t kMaxBatchJobs = 10'000;
inline constexpr std::int64_t kMaxBatchBytes = 64 * kMiB;  // Of its jobs' terms and commands.

// What one job has in place of the common one's.
struct Variation {
  std::optional<std::string> name;
  std::optional<std::vector<std::string>> arguments;
  std::optional<Request> request;
};
BOOST_DESCRIBE_STRUCT(Variation, (), (name, arguments, request))

struct Batch {
  Submission common;  // Its key stands for them all.
  std::vector<Variation> jobs;
};
BOOST_DESCRIBE_STRUCT(Batch, (), (common, jobs))

struct BatchEntry {
  std::optional<TaskRef> id;
  std::optional<Error> error;
};
BOOST_DESCRIBE_STRUCT(BatchEntry, (), (id, error))

struct BatchReceipt {
  std::vector<BatchEntry> jobs;  // One for each, in order.
  std::vector<Error> warnings;   // Each once.
};
BOOST_DESCRIBE_STRUCT(BatchReceipt, (), (jobs, warnings))

}  // namespace sheaf
