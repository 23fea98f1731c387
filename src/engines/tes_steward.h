// tes_steward.h: does in an attempt's folder what a steward would, for a foreign TES service, where
// none can run. It claims the attempt when the service has begun it, reports, and gathers results.
//
// All of these run in a deputy, and are safe to repeat.
#pragma once

#include <string>

#include "engines/tes_client.h"
#include "exec/spool.h"

namespace sheaf::engines {

[[nodiscard]] inline std::string task_file_in(const std::string& folder) {
  return folder + "/task";
}

// Writes the task, and what it will read. `inputs` are in the spool.
[[nodiscard]] Result<void> prepare_task(const spool::Folder& folder, const spool::Order& order,
                                        Tree inputs, const TesService& service);

// For a task that the service has begun or ended. Cancels it if the site or its limit says so.
[[nodiscard]] Result<void> follow_task(const spool::Folder& folder, TesClient& client,
                                       const Handle& task, bool has_ended);

// Cancels a task that is still queued. One that has begun is claimed, so that the site cannot.
[[nodiscard]] Result<void> withdraw_task(const spool::Folder& folder, TesClient& client,
                                         const Handle& task);

}  // namespace sheaf::engines
