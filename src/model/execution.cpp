#include "model/execution.h"

namespace sheaf {

Invocation for_further_node(Invocation invocation, int node, std::string name) {
  invocation.variables.insert(invocation.variables.end(),
                              {"SLURMD_NODENAME=" + name, "SLURM_NODEID=" + std::to_string(node)});
  invocation.seat.node = node;
  invocation.seat.name = std::move(name);
  invocation.streams = Streams::files;
  invocation.prolog.clear();
  invocation.epilog.clear();
  invocation.input.clear();
  invocation.output = "/dev/null";
  invocation.error.clear();
  if (invocation.luggage) {
    invocation.luggage->uploads.clear();
    for (Return& each : invocation.luggage->returns) each.required = false;
  }
  return invocation;
}

}  // namespace sheaf
