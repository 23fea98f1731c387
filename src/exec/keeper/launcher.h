// launcher.h: starts the processes that act for the job's user.
//
// A user's paths are touched only in a child that has become that user. Such a child may block for
// ever, so the keeper never waits for it to get as far as the job's program. In a sandbox too, the
// process that runs the program is the keeper's own child.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "exec/guest_locks.h"
#include "exec/guidance.h"
#include "exec/keeper/causes.h"
#include "exec/keeper/cgroups.h"
#include "exec/keeper/enclosure.h"
#include "exec/keeper/folder.h"
#include "exec/protocol.h"

namespace sheaf::keeper {

// The variable by which a job's processes can be known after their keeper has died.
[[nodiscard]] inline std::string marker_of(const std::string& keeper_name) {
  return "SHEAF_KEEPER=" + keeper_name;
}

// What an attempt's program has besides its Start.
struct Fittings {
  Guidance guidance;
  std::string tools;                       // A folder for the end of its PATH.
  int usher = -1;                          // The usher's end of its socket, if it has one.
  std::array<int, 3> streams{-1, -1, -1};  // In place of its files.
};

class Launcher {
 public:
  Launcher(const Setup& setup, const std::string& keeper_name);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  [[nodiscard]] Result<pid_t> launch(const Start& start, const Folder& folder, Cgroups& cgroups,
                                     const Fittings& fittings = {});

  // Waits the moment it takes a new child to close its copies of the keeper's sockets. If it were
  // suspended with them, the agent could not tell when the keeper died.
  void await_detachment() const;

  // Once the child has exited: why it never reached the job's program, if so.
  [[nodiscard]] std::optional<Cause> failure() const;

  // What a TES task has written of itself.
  [[nodiscard]] std::string task_log() const;

  // Starts a child that adds a line of its own to the error output of what was last launched, or
  // of an earlier step of the same attempt. Returns -1 if it cannot.
  [[nodiscard]] pid_t write_last_line(const Invocation& invocation, std::string_view line) const;

  // Of what was last launched, if it has one. The keeper must attend to it.
  [[nodiscard]] Notary* notary() { return notary_ ? &*notary_ : nullptr; }

 private:
  struct Report;

  [[noreturn]] void become_job(const Start& start, const Cgroups& cgroups, const Fittings& fittings,
                               const std::optional<Enclosure>& enclosure, char** arguments,
                               char** environment) const;
  void enter_sandbox(const Enclosure& enclosure, const Invocation& invocation) const;
  [[nodiscard]] pid_t await_hand_over(pid_t child) const;
  void require(const Result<void>& step, const Invocation& invocation, Reason otherwise) const;
  [[noreturn]] void give_up(const Invocation& invocation, Reason reason, const Error& error,
                            int exit_code) const;

  const Setup& setup_;
  std::string marker_;
  Report* report_;
  bool sandboxed_ = false;
  std::optional<GuestLocks> guest_lock_;
  std::optional<Notary> notary_;
  Fd task_log_;
  Fd to_notary_;  // Open only during a launch.
};

}  // namespace sheaf::keeper
