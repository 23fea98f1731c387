#include "exec/keeper/signals.h"

#include <unistd.h>

#include <csignal>

namespace sheaf::keeper {

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
}

void unblock_all_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::optional<signalfd_siginfo> take_signal(const Fd& signals) {
  signalfd_siginfo info{};
  if (read(signals.get(), &info, sizeof info) <= 0) return std::nullopt;
  return info;
}

}  // namespace sheaf::keeper
