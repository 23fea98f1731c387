// scouts.h: has the engine start a steward on each further node of its job, and gathers their
// contacts, as a site does for its own nodes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exec/keeper/link.h"
#include "exec/spool.h"

namespace sheaf::keeper {

class Scouts {
 public:
  Scouts() = default;
  Scouts(const Scouts&) = delete;
  Scouts& operator=(const Scouts&) = delete;
  // Waits a moment for them, so that the engine does not kill those that are tidying up.
  ~Scouts();

  // The first of `nodes` is this one.
  [[nodiscard]] Result<void> send(const spool::Folder& folder, const spool::Allocation& allocation,
                                  const std::vector<std::string>& nodes);

  void watch(Poll& poll) const;
  void react(const Poll& poll);

  // Once all are ready.
  [[nodiscard]] std::optional<Roster> contacts() const;
  // Why one never will be.
  [[nodiscard]] const std::optional<Outcome>& setback() const { return setback_; }

 private:
  struct Scout {
    std::string node;
    pid_t launcher = 0;
    Link output;
    std::string last_words;  // The launcher's.
    std::optional<Contact> contact;
  };

  void hear(Scout& scout);

  std::vector<Scout> scouts_;
  std::optional<Outcome> setback_;
};

}  // namespace sheaf::keeper
