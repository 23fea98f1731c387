// swf.h: the Standard Workload Format of the Parallel Workloads Archive.
//
// Users and groups are numbers there. A policy names user 12 as "12", and group 3 as "@3".
#pragma once

#include <memory>

#include "formats/trace.h"

namespace sheaf {

[[nodiscard]] bool is_swf_line(std::string_view line);
[[nodiscard]] std::unique_ptr<TraceFormat> swf_format(Trace& trace);

}  // namespace sheaf
