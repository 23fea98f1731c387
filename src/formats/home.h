// home.h: where one installation keeps its state.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace sheaf {

enum class Daemon : std::uint8_t { site, agent };

[[nodiscard]] inline std::string name_of(Daemon daemon) {
  return daemon == Daemon::site ? "site" : "agent";
}

// Other users may pass through to the socket and to their own scratch folders, and read nothing.
struct Home {
  std::filesystem::path root;

  // The installation that `up` and `down` act on: SHEAF_HOME, else the system's for root, else one
  // in the user's XDG state folder.
  [[nodiscard]] static Home own();
  // The one that other commands talk to: the system's, if that is up and the user has neither a
  // site that is up nor a login.
  [[nodiscard]] static Home serving();

  // The user's own if its agent is running, and else the system's if that one's is.
  [[nodiscard]] static Home with_agent();

  [[nodiscard]] std::string socket() const { return root / "site.sock"; }
  [[nodiscard]] std::string agent_socket() const { return root / "agent.sock"; }
  [[nodiscard]] std::string pid_file(Daemon of) const { return root / (name_of(of) + ".pid"); }
  [[nodiscard]] std::string log(Daemon of) const { return root / (name_of(of) + ".log"); }
  [[nodiscard]] std::string folder(Daemon of) const { return root / name_of(of); }
  [[nodiscard]] std::string lock() const { return root / "up.lock"; }
  [[nodiscard]] std::string options() const { return root / "options.json"; }
  [[nodiscard]] std::string database() const { return root / "site/site.db"; }
  [[nodiscard]] std::string agent_key() const { return root / "site/agent.key"; }
  [[nodiscard]] std::string authority() const { return root / "site/authority.pem"; }
  [[nodiscard]] std::string registry() const { return root / "site/registry.db"; }
  // Where a net::Membership is kept: as another site's node, and as a user of one.
  [[nodiscard]] std::string node() const { return root / "node"; }
  [[nodiscard]] std::string login() const { return root / "login"; }
  [[nodiscard]] std::string peers() const { return root / "site/peers"; }  // One for each it dials.
  [[nodiscard]] std::string files() const { return root / "site/files"; }
  [[nodiscard]] std::string cache() const { return root / "agent/cache"; }
  [[nodiscard]] std::string keepers() const { return root / "agent/keepers"; }
  [[nodiscard]] std::string spool() const { return root / "spool"; }
  [[nodiscard]] std::string scratch() const { return root / "scratch"; }
};

}  // namespace sheaf
