// sheaf-keeper: supervises attempts for an agent. protocol.h says how it is started and spoken to.
#include <fcntl.h>
#include <fmt/core.h>

#include <cstdio>
#include <exception>
#include <filesystem>
#include <span>

#include "base/json.h"
#include "base/log.h"
#include "base/posix.h"
#include "base/process.h"
#include "exec/containers/container.h"
#include "exec/cradle/cradle.h"
#include "exec/keeper/keeper.h"
#include "exec/keeper/steward.h"
#include "exec/keeper/trial.h"
#include "exec/ranks/tools.h"

namespace {

// Like ssh's, for what is no fault of the command.
constexpr int kNoConnection = 255;

int status_of(const sheaf::Result<int>& status, int otherwise) {
  if (status) return *status;
  const sheaf::Error& error = status.error();
  fmt::print(stderr, "sheaf: {}\n{}", error.message,
             error.hint.empty() ? "" : "  " + error.hint + "\n");
  return error.code == sheaf::ErrorCode::usage ? 2 : otherwise;
}

sheaf::Result<int> as_client(std::span<const std::string> words) {
  if (!words.empty() && words.front() == "run") return sheaf::keeper::run_ranks(words.subspan(1));
  std::vector<std::string> command{sheaf::sibling_program("sheaf")};
  command.insert(command.end(), words.begin(), words.end());
  execv(command.front().c_str(), sheaf::words_for_exec(command).data());
  return sheaf::os_error("a job has only `sheaf run` here, since the client cannot start");
}

}  // namespace

int main(int argc, char** argv) try {
  using namespace sheaf::keeper;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string name = std::filesystem::path(argv[0]).filename();
  if (name == "sheaf-rsh") return status_of(remote_shell(words), kNoConnection);
  if (name == "sheaf") return status_of(as_client(words), 1);
  if (argc >= 3 && words[0] == "--container")
    return status_of(run_in_container(std::span(words).subspan(1)), 1);
  if (argc == 2 && words[0] == "--enter") return status_of(enter_container(), 1);
  if (argc >= 3 && words[0] == "--cradle")
    return status_of(run_in_cradle(words[1], std::span(words).subspan(2)), 1);
  if (argc == 3 && words[0] == "--try") {
    const auto tried = try_out(std::get<Start>(sheaf::from_json<Command>(words[1]).value()));
    if (!tried) std::puts(tried.error().message.c_str());
    return 0;
  }
  if (argc == 3 && words[0] == "--spool") return run_steward(words[1]) ? 0 : 1;
  if (argc == 5 && words[0] == "--spool")
    return run_further_steward(words[1], std::stoi(words[2]), words[3]) ? 0 : 1;
  if (argc == 2 && words[0] == "--version") {
    std::puts("sheaf-keeper " SHEAF_VERSION);
    return 0;
  }
  const bool help = argc == 2 && words[0] == "--help";
  if (help || argc < 2 || argc > 3 || fcntl(kListenFd, F_SETFL, O_NONBLOCK) != 0) {
    std::fputs(
        "Usage: sheaf-keeper JOURNAL [SETUP]\n\n"
        "Supervises one job at a time, and outlives the daemons. Only agents and engines start "
        "it.\n",
        help ? stdout : stderr);
    return help ? 0 : 2;
  }
  Keeper(words[0]).run(argc == 3 ? std::optional(sheaf::from_json<Setup>(words[1]).value())
                                 : std::nullopt);
  return 0;
} catch (const std::exception& error) {
  sheaf::log::line("error", error.what());
  return 1;
}
