// directions.h: how to ask an engine for an attempt or a pilot, so that it keeps to the site's
// matching.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/site_state.h"

namespace sheaf::core {

struct Directions {
  EngineTarget target;
  // If the job may not have every node of its partition: those that it may, and the others.
  std::vector<std::string> only;
  std::vector<std::string> never;
  std::string gpu_model;  // If the job names a type, and only one model is of that.
  // If the engine expects a later start, it is not to get the job.
  std::optional<Instant> start_by;
};

[[nodiscard]] Directions directions_for(const SiteState& state, NodeId id,
                                        const sched::Profile& job, AttemptId attempt, Instant now);

}  // namespace sheaf::core
