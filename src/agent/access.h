// access.h: whose jobs this agent runs, and in what sandbox. The site is told, but not trusted to
// have listened. Pure.
#pragma once

#include <string>
#include <vector>

#include "exec/sandbox.h"
#include "formats/config.h"
#include "model/link.h"

namespace sheaf::agent {

// What the owner allows, on the site's own node or on one that has joined. `uid` is the agent's.
[[nodiscard]] Access access_for(const NodeSettings& settings, bool joined, std::uint32_t uid,
                                Isolation isolation);

// Refuses a launch that `access` does not allow.
[[nodiscard]] Result<void> check_access(const Access& access, const link::Launch& launch);

// What all of a node's sandboxes have in common.
struct Confinement {
  Access access;
  std::vector<Software> software;
  std::vector<std::string> secrets;  // The installation's home, and its scratch folder.
  std::string runtime;               // Of containers.
  std::string criu;                  // Only if it has passed its check.
};

// The sandbox for the program of a job that asks for this software, with the network if the owner
// allows it at any time. Its directory is yet to be filled in.
[[nodiscard]] Result<Sandbox> sandbox_for(const Confinement& confinement,
                                          const std::vector<std::string>& software);

}  // namespace sheaf::agent
