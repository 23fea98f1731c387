// steward.h: what an engine runs. It claims one attempt, and is the agent of that attempt's keeper:
// it passes on what the spool says, and writes there what the keeper says.
//
// The keeper is a process of its own, outside the engine's process group. So when an engine kills
// the job outright, one of the two is left to end the rest and say so.
#pragma once

#include <string>

namespace sheaf::keeper {

// Says whether the attempt has completed, or was not this job's to run.
[[nodiscard]] bool run_steward(const std::string& folder);

// On the job's node at this place in the list. It claims nothing, and prints its keeper's contact
// or outcome for the first node's steward.
[[nodiscard]] bool run_further_steward(const std::string& folder, int place,
                                       const std::string& nodes);

}  // namespace sheaf::keeper
