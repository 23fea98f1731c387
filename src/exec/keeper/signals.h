// signals.h: this process's mask of signals, and those that have come to a descriptor.
#pragma once

#include <sys/signalfd.h>

#include <optional>

#include "base/posix.h"

namespace sheaf::keeper {

void block_all_signals();
// For a child that is about to run a program, which would inherit the mask.
void unblock_all_signals();

// The next that has come to a descriptor from hear_signals(). Never waits.
std::optional<signalfd_siginfo> take_signal(const Fd& signals);

}  // namespace sheaf::keeper
