// summons.h: the processes that have been told to save their work, and those that wait meanwhile.
//
// The signal goes to each process that handles it, but not to launchers such as mpirun, which would
// end their ranks. The shells above those processes are stopped, or a script would go on to its
// next line as though its program had finished.
#pragma once

#include <vector>

#include "exec/keeper/process_tree.h"

namespace sheaf::keeper {

class Summons {
 public:
  // Sends nothing, and is empty, if no process handles the signal.
  Summons(const ProcessTree& processes, int signal);

  [[nodiscard]] bool empty() const { return awaited_.empty(); }
  [[nodiscard]] bool have_all_exited() const;
  // Again, since resuming a job that has no cgroup wakes all of its processes.
  void hold_shells() const;
  void release_shells() const;

 private:
  std::vector<Process> awaited_;
  std::vector<Process> shells_;
};

}  // namespace sheaf::keeper
