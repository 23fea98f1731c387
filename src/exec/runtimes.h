// runtimes.h: the command lines of Apptainer and Podman.
#pragma once

#include <boost/describe/class.hpp>
#include <string>
#include <vector>

#include "exec/sandbox.h"
#include "exec/words.h"
#include "model/container.h"

namespace sheaf::keeper {

// Holds a Shipment as JSON, for `sheaf-keeper --container`.
inline constexpr const char* kShipmentVariable = "SHEAF_JOB_CONTAINERS";

// How one attempt's containers are to be started, in the paths that its program sees.
struct Shipment : Containers {
  std::string keeper;  // The program.
  std::string directory;
  std::string tmp;
  Words shared;              // What a container of a job's own sees of the node, at the same paths.
  bool is_portable = false;  // Then its images are folders that pull_command() has filled.
  Words gpus;
};
BOOST_DESCRIBE_STRUCT(Shipment, (Containers), (keeper, directory, tmp, shared, is_portable, gpus))

// Fills the empty folder from the image, so that running it needs no network.
[[nodiscard]] Words pull_command(const std::string& runtime, const std::string& image,
                                 const std::string& folder);

// One of those containers.
struct Container {
  std::string image;
  std::vector<Mount> mounts;
  std::string scratch;  // An empty folder for the runtime.
  bool has_terminal = false;
};
// The command for the container follows these words.
[[nodiscard]] Words run_command(const Shipment& shipment, const Container& container);

// What a sandbox must show for the runtime to work there.
[[nodiscard]] std::vector<Mount> mounts_for(const std::string& runtime);

}  // namespace sheaf::keeper
