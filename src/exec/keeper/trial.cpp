#include "exec/keeper/trial.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include "exec/keeper/launcher.h"
#include "exec/kernel_files.h"

namespace sheaf::keeper {

Result<void> try_out(Start start) {
  umask(0);
  const Setup setup = start.setup.value_or(Setup{});
  const std::string name = "trial-" + random_token().substr(0, 12);
  Folder folder(setup.scratch, name);
  SHEAF_TRY(folder.prepare(setup, start.invocation));
  if (start.sandbox) start.sandbox->directory = folder.tmp();
  start.invocation.output = folder.path() + "/output";

  Cgroups none({}, name);
  Launcher launcher(setup, name);
  const pid_t first = SHEAF_TRY(launcher.launch(start, folder, none));
  int status = 0;
  waitpid(first, &status, 0);
  while (wait(nullptr) > 0) continue;

  std::optional<Cause> cause = launcher.failure();
  if (cause) return fail(ErrorCode::system, cause->message);
  cause = cause_of(status);
  if (!cause) return {};
  const std::string said = text_of(start.invocation.output);
  return fail(ErrorCode::system, said.empty() ? cause->message : said);
}

}  // namespace sheaf::keeper
