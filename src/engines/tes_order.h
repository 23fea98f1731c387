// tes_order.h: an attempt's order as a task for a foreign TES service. Does no I/O.
//
// A job that is a TES task goes as it came. Any other becomes one shell script, which lays out the
// job's directory, runs its program, and leaves the exit code in a file: many services keep no
// outputs of an executor that has failed.
#pragma once

#include <string>

#include "model/engine.h"
#include "model/tes.h"
#include "model/tree.h"
#include "porter/trip.h"

namespace sheaf::engines {

// In the attempt's folder, but for the last, which is in its berth.
inline constexpr std::string_view kTesScript = "/script";
inline constexpr std::string_view kTesRun = "/run";
inline constexpr std::string_view kTesStatus = "/status";

struct TesOrder {
  tes::Task task;
  std::string run;  // The script that the task runs.
};

// `inputs` are those of the attempt's own task.
[[nodiscard]] TesOrder tes_order_for(const porter::Trip& trip, const Tree& inputs,
                                     const TesService& service);

}  // namespace sheaf::engines
