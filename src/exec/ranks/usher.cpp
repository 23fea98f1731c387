#include "exec/ranks/usher.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/process.h"
#include "exec/keeper/descriptors.h"
#include "exec/keeper/signals.h"
#include "exec/keeper/user_side.h"
#include "exec/poll.h"
#include "exec/ranks/call.h"

namespace sheaf::keeper {

void serve_as_usher(Fd keeper, char** environment) {
  prctl(PR_SET_DUMPABLE, 0);  // It has the keeper's memory.
  prctl(PR_SET_NAME, "sheaf-usher");
  block_all_signals();
  environ = environment;
  drop_streams();
  // If they were ignored, their CPU time would vanish wherever no cgroup counts it.
  const Fd exits = hear_signals({SIGCHLD});

  std::ignore = write_all(keeper.get(), "!", "to the keeper");
  while (true) {
    Poll poll;
    poll.watch(keeper.get());
    poll.watch(exits.get());
    poll.wait();
    take_signal(exits);
    while (waitpid(-1, nullptr, WNOHANG) > 0) continue;
    if (!poll.stirred(keeper.get())) continue;
    Fd connection = receive_descriptor(keeper);
    if (!connection && (poll.news_of(keeper.get()) & POLLHUP) != 0) _exit(0);
    if (!connection || fork() != 0) continue;
    keeper = Fd();
    serve_call(std::move(connection));
  }
}

Result<void> leave_usher(Fd keeper, char** environment) {
  const pid_t between = fork();
  if (between == 0) {
    const pid_t usher = fork();
    if (usher != 0) _exit(usher < 0 ? 1 : 0);
    setsid();
    serve_as_usher(std::move(keeper), environment);
  }
  int status = 1;
  if (between > 0) waitpid(between, &status, 0);
  if (status == 0) return {};
  return os_error("cannot start a process", EAGAIN);
}

}  // namespace sheaf::keeper
