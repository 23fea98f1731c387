#include "exec/keeper/quarters.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/enum.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "exec/keeper/trial.h"
#include "exec/tree_walk.h"

namespace sheaf::keeper {
namespace {

// Just past those that an agent uses unless it is told otherwise.
constexpr uid_t kFirstGuest = 1'900'065'536;
constexpr uid_t kGuests = 65'536;

Isolation strongest_isolation(const Setup& setup) {
  const Isolation namespaces = setup.account ? Isolation::own_uid : Isolation::user_namespaces;
  for (const Isolation kind : {namespaces, Isolation::landlock}) {
    const Result<void> tried =
        try_out({.setup = Setup{.account = setup.account, .scratch = setup.scratch},
                 .invocation = {.interpreter = {"/bin/sh"}},
                 .sandbox = Sandbox{.isolation = kind}});
    if (tried) return kind;
    log::warn("cannot isolate the job by {}: {}", name_of(kind), tried.error().message);
  }
  return Isolation::none;
}

}  // namespace

Quarters::~Quarters() {
  if (!scratch_.empty()) remove_tree(scratch_);
}

Result<void> Quarters::furnish(Start& start, bool must_confine) {
  if (!start.setup) return invalid("its order has no script");
  const std::string tmp = environment_variable("TMPDIR");
  // Short, because it is part of TMPDIR, where programs make sockets.
  const std::string scratch =
      (tmp.empty() ? "/tmp" : tmp) + "/sheaf-" + random_token().substr(0, 8);
  if (mkdir(scratch.c_str(), 0700) != 0) return os_error("cannot make " + printable(scratch));
  start.setup->scratch = scratch_ = scratch;
  // As under an agent that is root.
  if (geteuid() == 0) {
    start.setup->account = start.sandbox ? SHEAF_TRY(guest_account()) : Account{0, getegid()};
    chmod(scratch.c_str(), 0711);
  }
  if (!start.sandbox) return {};

  start.sandbox->secrets.push_back(scratch);
  start.sandbox->isolation = strongest_isolation(*start.setup);
  if (start.sandbox->isolation != Isolation::none || !must_confine) return {};
  return fail(ErrorCode::forbidden,
              "its node cannot confine it, and it has no account of its own; the engine's settings "
              "can allow that with `unconfined = true`");
}

Result<Account> Quarters::guest_account() {
  GuestLocks& locks = locks_.emplace();
  for (uid_t tries = 0; tries < kGuests; ++tries) {
    const uid_t uid = kFirstGuest + (static_cast<uid_t>(getpid()) + tries) % kGuests;
    if (locks.claim(uid)) return Account{uid, uid};
  }
  return fail(ErrorCode::conflict, "every guest uid is in use");
}

}  // namespace sheaf::keeper
