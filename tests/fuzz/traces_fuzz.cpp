// Traces for the simulator: Standard Workload Format, and the output of sacct.

#include "formats/trace.h"
#include "fuzz.h"
#include "model/limits.h"

namespace sheaf {

void fuzz(std::string_view input) {
  confine();
  write_file("/trace", input);
  const Result<Trace> trace = read_trace("/trace", std::nullopt);
  if (!accepted(trace)) return;
  for (const Trace::Job& job : trace->jobs) {
    must(job.run_time >= Duration{} && job.run_time <= kMaxTime);
    const Request& request = trace->kinds.at(job.kind).terms.request;
    must(request.nodes >= 1 && request.nodes <= request.ranks && request.ranks <= kMaxCount);
  }
}

}  // namespace sheaf
