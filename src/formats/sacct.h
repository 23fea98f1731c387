// sacct.h: Slurm's accounting, as `sacct -P` prints it with its header. Times are local ones.
#pragma once

#include <memory>

#include "formats/trace.h"

namespace sheaf {

inline constexpr std::string_view kSacctHint =
    "export it with `sacct -a -X -P -S DATE -o "
    "JobID,JobName,User,Group,Account,Partition,Submit,Eligible,Start,End,Timelimit,NNodes,NCPUS,"
    "AllocTRES`";

[[nodiscard]] bool is_sacct_header(std::string_view line);
// If the trace has no size, it gets the most CPUs that were ever in use at once.
[[nodiscard]] std::unique_ptr<TraceFormat> sacct_format(Trace& trace);

}  // namespace sheaf
