// workflow.h: several portable jobs under one id, with an order among them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/records.h"

namespace sheaf {

inline constexpr std::size_t kMaxSteps = 1000;

struct Workflow {
  std::string key;  // As in a Submission.
  bool dry_run = false;
  std::string name;
  std::string directory;
  std::vector<Submission> steps;  // Each has Terms::step.
};
BOOST_DESCRIBE_STRUCT(Workflow, (), (key, dry_run, name, directory, steps))

// The steps' places, each after those that it needs and otherwise as given. Refuses a cycle, an
// unknown step and a name that is given twice.
[[nodiscard]] Result<std::vector<std::size_t>> order_of(std::span<const Step> steps);

// Checks it all, and puts its steps in that order.
[[nodiscard]] Result<Workflow> ordered(Workflow workflow);

// The job that stands for the whole.
[[nodiscard]] Submission head_of(const Workflow& workflow);

[[nodiscard]] TaskCounts counts_of(std::span<const StepRecord> steps);
// It ends only when all its steps have, and runs from when the first begins.
[[nodiscard]] Standing standing_of_workflow(const JobRecord& record);

}  // namespace sheaf
