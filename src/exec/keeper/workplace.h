// workplace.h: what a keeper keeps from one attempt to the next.
#pragma once

#include <string>
#include <utility>

#include "exec/keeper/cgroups.h"
#include "exec/keeper/folder.h"
#include "exec/keeper/hatch.h"
#include "exec/keeper/kit.h"
#include "exec/keeper/launcher.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

struct Workplace {
  Workplace(Setup given, const std::string& name)
      : setup(std::move(given)),
        folder(setup.scratch, name),
        kit(setup, folder),
        cgroups(setup.containment, name),
        launcher(setup, name) {}

  // Returns the attempt's first process. A failure is the node's fault.
  [[nodiscard]] Result<pid_t> launch(const Start& start);
  // Its first half.
  [[nodiscard]] Result<void> prepare(const Start& start, Fittings& fittings);

  Setup setup;
  Folder folder;
  Kit kit;
  Cgroups cgroups;
  Launcher launcher;
  Hatch hatch;
};

}  // namespace sheaf::keeper
