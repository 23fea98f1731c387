// daemons.h: starts and stops an installation's site and agent, or only its agent if it has
// joined another site as a node.
#pragma once

#include <string>
#include <vector>

#include "base/posix.h"
#include "formats/config.h"
#include "net/membership.h"

namespace sheaf::cli {

// While one exists, no other `sheaf up` or `down` acts on the installation.
class Daemons {
 public:
  // Makes the folder if there is none.
  [[nodiscard]] static Result<Daemons> take_charge(const Home& home);

  [[nodiscard]] bool is_running(Daemon daemon) const;

  // Remembers the new options, restarts a daemon whose settings they change, and brings all up. If
  // one cannot start with them, everything is put back as it was.
  [[nodiscard]] Result<void> apply(const UpOptions& before, const UpOptions& after);

  // Remembers the options, which may differ only in their policy, and has a site that is up take
  // it.
  [[nodiscard]] Result<void> set_policy(const UpOptions& options);

  // Starts whichever is down, and returns when the site answers and the agent has joined it.
  [[nodiscard]] Result<void> bring_up(bool with_agent,
                                      const std::vector<std::string>& site_options = {});

  // Returns when it has gone. Jobs carry on.
  [[nodiscard]] Result<void> stop(Daemon daemon) const;

 private:
  Daemons(Home home, Fd lock) : home_(std::move(home)), lock_(std::move(lock)) {}

  [[nodiscard]] Result<void> switch_to(const UpOptions& from, const UpOptions& to);
  [[nodiscard]] Result<void> reload_policy() const;
  [[nodiscard]] Result<void> bring_up_node(net::Membership node);
  [[nodiscard]] Result<void> start(Daemon daemon, const std::vector<std::string>& options) const;

  Home home_;
  Fd lock_;
};

}  // namespace sheaf::cli
