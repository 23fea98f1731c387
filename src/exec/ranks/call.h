// call.h: one command that a process of the job has another node, or its own, run.
//
// The caller sends a RemoteCall as a line of JSON, and then both send frames, up to the one that
// says `exit`.
#pragma once

#include <sys/resource.h>

#include <array>
#include <boost/describe.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/posix.h"

namespace sheaf::keeper {

inline constexpr std::array<int, 3> kCarriedLimits{RLIMIT_STACK, RLIMIT_CORE, RLIMIT_MEMLOCK};

struct RemoteCall {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;  // The caller's.
  std::string directory;
  // A rank is pinned to its slot on the node, and does not outlive its caller.
  std::optional<int> rank;
  int slot = 0;
  std::vector<std::string> variables;  // These win over all.
  unsigned umask = 022;
  std::vector<std::uint64_t> limits;  // The caller's soft ones, as far as the node allows.
};
BOOST_DESCRIBE_STRUCT(RemoteCall, (),
                      (arguments, environment, directory, rank, slot, variables, umask, limits))

// For a new child, with the job's own rights and variables.
[[noreturn]] void serve_call(Fd connection);

}  // namespace sheaf::keeper
