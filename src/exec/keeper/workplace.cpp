#include "exec/keeper/workplace.h"

#include <vector>

namespace sheaf::keeper {

Result<void> Workplace::prepare(const Start& start, Fittings& fittings) {
  SHEAF_TRY(cgroups.prepare(start.limits));
  SHEAF_TRY(folder.prepare(setup, start.invocation));
  SHEAF_TRY(kit.prepare(start, fittings));
  if (!has_hatch(start.invocation, start.limits)) return {};
  const Places places = places_of(folder, start.sandbox);
  std::vector<std::string>& variables = fittings.guidance.rules;
  variables.insert(variables.end(),
                   {"SHEAF_JOB_SOCKET=" + places.socket, "SHEAF_JOB_TMPDIR=" + places.tmp});
  if (start.sandbox) variables.emplace_back("SHEAF_JOB_PORTABLE=1");
  return hatch.open(folder.socket(), setup.account);
}

Result<pid_t> Workplace::launch(const Start& start) {
  Fittings fittings;
  SHEAF_TRY(prepare(start, fittings));
  return launcher.launch(start, folder, cgroups, fittings);
}

}  // namespace sheaf::keeper
