// engine_views.h: engines, and the jobs that wait in or for them, as users see them.
#pragma once

#include "core/site_state.h"
#include "model/views.h"

namespace sheaf::core {

// Fills in what is special to an engine's own entry, to its nodes and to pilots.
void add_engine_facts(NodeView& view, const SiteState& state, const sched::Host& host, Instant now);

// The attempt of a task that waits in an engine; with no task, of the job's oldest such.
[[nodiscard]] const AttemptRecord* lodged_attempt(const SiteState& state, const Job& job,
                                                  std::optional<TaskIndex> task);
void explain_lodging(Explanation& why, const SiteState& state, const AttemptRecord& attempt,
                     Instant now);
// Adds the engines' offers to the verdict on a job that waits at the site.
void explain_offers(Explanation& why, const SiteState& state, const sched::Shape& shape,
                    const sched::Profile& job, Instant now);

// Says which, if the configuration names one that the engine does not list.
[[nodiscard]] std::optional<std::string> missing_partition(const sched::Engine& engine,
                                                           const Policy& policy);

}  // namespace sheaf::core
