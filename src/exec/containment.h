// containment.h: finds out how this machine lets us confine jobs, and prepares for it.
#pragma once

#include <boost/describe.hpp>
#include <cstdint>
#include <string>

namespace sheaf {

enum class ContainmentKind : std::uint8_t { subreaper, cgroup_hybrid, cgroup_v2 };
BOOST_DESCRIBE_ENUM(ContainmentKind, subreaper, cgroup_hybrid, cgroup_v2)

// The cgroups beneath which keepers make their own. An empty path means that it cannot be had.
// They need not exist: the first keeper to want one makes it, and the last removes it.
struct Containment {
  ContainmentKind kind = ContainmentKind::subreaper;
  std::string unified;  // Version 2: membership, freezing, killing and CPU time.
  std::string memory;   // The same as `unified` on a pure version 2 machine.
  std::string cpu;
  bool is_idle = false;  // Its jobs get only the CPU time that its neighbours leave.
};
BOOST_DESCRIBE_STRUCT(Containment, (), (kind, unified, memory, cpu, is_idle))

// Called once by the agent. `label` is unique to the installation and safe in a file name. Makes
// cgroups only beneath this process's own, and falls back to the subreaper where it may not.
[[nodiscard]] Containment prepare_containment(const std::string& label);

// Removes what prepare_containment made, unless jobs are still inside.
void release_containment(const Containment& containment);

// Called by each keeper as it goes, since the agent may have gone first: removes whatever neither
// an agent nor another keeper is using.
void tidy_containment(const Containment& containment);

}  // namespace sheaf
