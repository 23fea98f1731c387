// call.h: one command that a process of the job has another node, or its own, run.
//
// The caller sends a Call as a line of JSON, and then both send frames, up to the one that says
// `exit`.
#pragma once

#include <sys/resource.h>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/posix.h"
#include "exec/roster.h"

namespace sheaf::keeper {

// In the kit, beside the host files.
inline constexpr std::string_view kLayoutFile = "/layout";
inline constexpr std::string_view kDoorFile = "/door";    // Gives the job's processes the keys.
inline constexpr std::string_view kFallsFile = "/falls";  // Takes "RANK STATUS" lines.

inline constexpr std::array<int, 3> kCarriedLimits{RLIMIT_STACK, RLIMIT_CORE, RLIMIT_MEMLOCK};

struct Call {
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
BOOST_DESCRIBE_STRUCT(Call, (),
                      (arguments, environment, directory, rank, slot, variables, umask, limits))

// Of the attempt that this process belongs to.
[[nodiscard]] Result<Layout> own_layout();
// With its keys, which only a process of the attempt gets.
[[nodiscard]] Result<Layout> own_layout_with_keys();

// For a new child, with the job's own rights and variables.
[[noreturn]] void serve_call(Fd connection);

}  // namespace sheaf::keeper
