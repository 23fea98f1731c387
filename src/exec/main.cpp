// sheaf-keeper: supervises attempts for an agent. protocol.h says how it is started and spoken to.
#include <fcntl.h>

#include <cstdio>
#include <exception>
#include <string_view>

#include "base/json.h"
#include "base/log.h"
#include "exec/keeper/keeper.h"
#include "exec/keeper/steward.h"
#include "exec/keeper/trial.h"

int main(int argc, char** argv) try {
  using namespace sheaf::keeper;
  if (argc == 3 && std::string_view(argv[1]) == "--try") {
    const auto tried = try_out(std::get<Start>(sheaf::from_json<Command>(argv[2]).value()));
    if (!tried) std::puts(tried.error().message.c_str());
    return 0;
  }
  if (argc == 3 && std::string_view(argv[1]) == "--spool") return run_steward(argv[2]) ? 0 : 1;
  if (argc < 2 || argc > 3 || fcntl(kListenFd, F_SETFL, O_NONBLOCK) != 0) {
    std::fputs(
        "usage: sheaf-keeper JOURNAL [SETUP]\nA Sheaf agent starts this program to run a job.\n",
        stderr);
    return 2;
  }
  Keeper(argv[1]).run(argc == 3 ? std::optional(sheaf::from_json<Setup>(argv[2]).value())
                                : std::nullopt);
  return 0;
} catch (const std::exception& error) {
  sheaf::log::line("error", error.what());
  return 1;
}
