// revival.h: clears up after a keeper that died.
#pragma once

#include <string>

#include "exec/keeper/journal.h"

namespace sheaf::keeper {

// Ends the processes, and removes the cgroups and the folder, of the keeper that had this name and
// left this record. With an empty record, still ends the processes that carry its marker.
void clear_remains(const Record& record, const std::string& name);

}  // namespace sheaf::keeper
