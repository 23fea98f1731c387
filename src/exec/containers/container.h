// container.h: runs an attempt's program in a container, as a process of the attempt's own.
//
// The runtimes each treat variables and folders in ways of their own. So they only start
// `sheaf-keeper --enter`, which is static, and sets up the rest from inside.
#pragma once

#include <map>
#include <span>
#include <string>

#include "exec/runtimes.h"

namespace sheaf::keeper {

// The descriptor in which a TES task's process keeps its tes::Log.
inline constexpr int kTaskLogFd = 8;

// What `--enter` is to run, and how.
struct Entrance {
  Words command;
  std::map<std::string, std::string> variables;  // These win over the image's.
  std::string directory;                         // Empty for the image's.
  // Folders to put round the image's PATH, and before its LD_LIBRARY_PATH.
  std::string first_on_path;
  std::string last_on_path;
  std::string libraries;
};
BOOST_DESCRIBE_STRUCT(Entrance, (),
                      (command, variables, directory, first_on_path, last_on_path, libraries))

// A container that is ready to be started.
struct Boarding {
  Words command;  // The runtime's.
  std::string scratch;
  // False afterwards if the runtime never got as far as the program.
  [[nodiscard]] bool has_entered() const;
};
// Also makes this process's variables fit for the runtime.
[[nodiscard]] Result<Boarding> board(const Shipment& shipment, Container container,
                                     const Entrance& entrance);

// sheaf-keeper --container COMMAND...
[[nodiscard]] Result<int> run_in_container(std::span<const std::string> command);
// sheaf-keeper --enter
[[nodiscard]] Result<int> enter_container();

// The command, behind what puts it in the attempt's container if this process is to do that.
[[nodiscard]] Words contained(Words command);

}  // namespace sheaf::keeper
