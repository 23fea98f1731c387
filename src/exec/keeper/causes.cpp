#include "exec/keeper/causes.h"

#include <sys/wait.h>

#include <cstring>

#include "base/posix.h"
#include "base/size.h"

namespace sheaf::keeper {
namespace {

std::string used_more_than(std::int64_t mib, const char* what) {
  return "used more than its " + mib_in_words(mib) + " of " + what;
}

}  // namespace

Cause cancelled() { return {Reason::cancelled, "stopped on request"}; }

Cause stopped_by(const Orders& orders) {
  return orders.eviction.empty() ? cancelled()
                                 : Cause{Reason::evicted, "evicted: " + orders.eviction};
}

Cause out_of_time(Seconds limit) {
  return {Reason::time_limit, "reached its time limit of " + in_words(limit)};
}

Cause out_of_memory(const Limits& limits) {
  return {Reason::out_of_memory, limits.memory_mib ? used_more_than(*limits.memory_mib, "memory")
                                                   : "the node ran out of memory"};
}

Cause out_of_scratch(const Limits& limits) {
  return {Reason::out_of_scratch, used_more_than(limits.tmp_mib.value_or(0), "scratch space")};
}

std::optional<Cause> cause_of(int status) {
  if (WIFSIGNALED(status)) {
    const char* const name = sigabbrev_np(WTERMSIG(status));
    return Cause{Reason::signal, name != nullptr
                                     ? std::string("killed by SIG") + name
                                     : "killed by signal " + std::to_string(WTERMSIG(status))};
  }
  if (WEXITSTATUS(status) == 0) return std::nullopt;
  return Cause{Reason::exit_code, "exited with code " + std::to_string(WEXITSTATUS(status))};
}

int exit_code_of(int status) {
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

Cause fall_of(int rank, const std::string& node, int status) {
  Cause cause = cause_of(status).value_or(Cause{Reason::exit_code, "exited"});
  cause.message = "rank " + std::to_string(rank) + " on node " + node +
                  (WIFSIGNALED(status) ? " was " : " ") + cause.message;
  return cause;
}

bool is_crash(int status) {
  const int number = exit_code_of(status) - 128;
  return number == SIGKILL || number == SIGSEGV || number == SIGBUS || number == SIGABRT ||
         number == SIGILL || number == SIGFPE;
}

Outcome bare_outcome(Cause cause) {
  return {.reason = cause.reason, .message = std::move(cause.message), .end_time = wall_clock()};
}

}  // namespace sheaf::keeper
