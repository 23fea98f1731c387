#include "agent/pilot.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "agent/agent.h"
#include "base/json_codec.h"
#include "base/posix.h"
#include "base/process.h"

SHEAF_JSON(sheaf::agent::PilotBrief);

namespace sheaf::agent {

Result<void> run_pilot(const std::string& brief_file) {
  PilotBrief brief = SHEAF_TRY(read_file(brief_file).and_then(from_json<PilotBrief>));
  umask(077);
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGHUP}) std::ignore = std::signal(signal, SIG_IGN);

  const Home home{environment_variable("TMPDIR")};
  // A pilot that is root gives portable jobs uids of their own, which must reach their folders.
  if (geteuid() == 0) chmod(home.root.c_str(), 0711);
  brief.site.key_file = home.root / "key";
  SHEAF_TRY(replace_file(brief.site.key_file, brief.key));
  net::Loop loop;
  return run(loop, home, brief.node, [] {}, &brief);
}

}  // namespace sheaf::agent
