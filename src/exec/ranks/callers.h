// callers.h: makes calls, and passes their streams and signals to and from this process's own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exec/ranks/call.h"
#include "exec/roster.h"

namespace sheaf::keeper {

// To the node at this place. The RemoteCall gets this process's variables and directory.
[[nodiscard]] Result<Fd> place_call(const Layout& layout, int place, RemoteCall call);

struct Caller {
  Fd connection;
  std::string label;  // For the start of each line.
};

struct Ending {
  std::size_t caller = 0;
  std::optional<int> status;  // As waitpid gives it. Empty if the connection broke.
};

struct Manner {
  bool has_input = true;  // For the first.
  bool passes_signals = false;
};

// Until all have exited with 0, or one has not. The lines of several are never mixed.
[[nodiscard]] std::optional<Ending> attend(std::vector<Caller> callers, Manner manner);

}  // namespace sheaf::keeper
