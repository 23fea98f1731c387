// task.h: the program of a job that is a TES task: it runs the executors in turn.
//
// A porter has downloaded a portable task's URLs, and uploads what this gathers. In place, this
// does both.
#pragma once

#include <string>

#include "exec/runtimes.h"

namespace sheaf::keeper {

// Gives the exit code of the executor that has failed, or 0. `script` is the task's file.
[[nodiscard]] Result<int> run_task(const Shipment& shipment, const std::string& script);

}  // namespace sheaf::keeper
