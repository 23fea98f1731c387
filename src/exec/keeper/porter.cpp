#include "exec/keeper/porter.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/json.h"
#include "base/log.h"
#include "base/socket_pair.h"
#include "exec/keeper/launcher.h"
#include "exec/keeper/user_side.h"

namespace sheaf::keeper {

Porter::Porter(std::string program, const std::string& keeper_name, bool steps_aside)
    : program_(std::move(program)), marker_(marker_of(keeper_name)), steps_aside_(steps_aside) {}

Result<void> Porter::send(const Errand& errand) {
  if (!present()) SHEAF_TRY(start());
  link_.send(to_json(errand));
  return {};
}

Result<void> Porter::start() {
  dismiss();
  auto [ours, theirs] = SHEAF_TRY(socket_pair("cannot start a porter"));
  const pid_t pid = fork();
  if (pid < 0) return os_error("cannot start a porter");
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(theirs.get(), STDIN_FILENO);
    closefrom(STDERR_FILENO + 1);
    if (steps_aside_) step_aside();
    putenv(marker_.data());  // So that our successor waits for its end.
    execl(program_.c_str(), program_.c_str(), "porter", nullptr);
    log::error("{}", os_error("cannot run " + program_).value().message);
    _exit(1);
  }
  pid_ = pid;
  fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  link_ = Link(std::move(ours));
  return {};
}

void Porter::answer(const Outcome& of_step) { link_.send(to_json(of_step)); }

std::optional<PorterReport> Porter::take_report() {
  const std::optional<std::string> line = link_.take_line();
  if (!line) return std::nullopt;
  Result<PorterReport> report = from_json<PorterReport>(*line);
  if (report) return *std::move(report);
  log::error("a porter sent {}", report.error().message);
  dismiss();
  return std::nullopt;
}

void Porter::dismiss() {
  link_ = {};
  // One that died during a step has been reaped with the step's processes.
  const pid_t pid = std::exchange(pid_, 0);
  if (pid == 0 || waitpid(pid, nullptr, WNOHANG) != 0) return;
  kill(pid, SIGKILL);
  waitpid(pid, nullptr, 0);
}

}  // namespace sheaf::keeper
