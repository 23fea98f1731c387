// keepers.h: the agent's keeper processes and its links to them.
//
// Each keeper has a socket in one folder, made before it starts, and a journal beside it. Those
// files are how an agent finds the keepers of the one before it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/foreman.h"
#include "net/link.h"

namespace sheaf::agent {

class Keepers {
 public:
  struct Handlers {
    std::function<void(const KeeperName&, const keeper::Status&)> on_status;
    std::function<void(const KeeperName&)> on_gone;
    // One that was dismissed has been killed before it had tidied up.
    std::function<void(const KeeperName&)> on_litter;
  };

  Keepers(net::Loop& loop, std::string folder, Handlers handlers);
  // Waits a moment for those that were dismissed, so that nothing still changes the state folder
  // when `sheaf down` returns.
  ~Keepers();

  // Links to every keeper in the folder. Those that have died are reported as gone, later.
  [[nodiscard]] std::vector<KeeperName> rejoin();

  // With the name of a dead keeper, and what is known of its Setup, the new one clears up after it.
  [[nodiscard]] Result<void> start(const KeeperName& name,
                                   const std::optional<keeper::Setup>& predecessor = {});
  void tell(const KeeperName& name, const keeper::Command& command);
  void dismiss(const KeeperName& name);

 private:
  [[nodiscard]] std::string socket_of(const KeeperName& name) const;
  [[nodiscard]] std::string journal_of(const KeeperName& name) const;
  [[nodiscard]] Result<void> connect(const KeeperName& name);
  void bury(const KeeperName& name, bool is_dismissed);
  void reap();

  net::Loop& loop_;
  std::string folder_;
  std::string program_;
  Handlers handlers_;
  std::map<KeeperName, std::unique_ptr<net::Link>> links_;
  std::map<KeeperName, pid_t> children_;
  std::map<pid_t, std::optional<KeeperName>> leaving_;  // With its name if it was dismissed.
};

}  // namespace sheaf::agent
