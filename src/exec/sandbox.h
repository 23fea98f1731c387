// sandbox.h: what one step of a portable attempt may see and touch. docs/isolation.md says what
// each kind of isolation promises.
//
// A step whose Start has a Sandbox differs from an in-place attempt in these ways only:
// - It begins in the sandbox's directory, whatever its Invocation names.
// - Its `output` and `error` are opened before the sandbox closes, with the keeper's own rights. So
//   they must lie in a folder that no job can write to. Its `input` is opened inside.
// - It has a HOME, USER, LOGNAME and PATH, unless it brings its own.
#pragma once

#include <boost/describe.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "model/node.h"

namespace sheaf {

// A folder or file of the node's that a step sees.
struct Mount {
  std::string source;
  std::string place;      // Where it appears, if the sandbox has a root of its own.
  bool writable = false;  // For a step that fills it. It must then belong to the step's account.
  bool optional = false;  // It is passed over if it is missing.
};
BOOST_DESCRIBE_STRUCT(Mount, (), (source, place, writable, optional))

// Places in a root of the sandbox's own.
inline constexpr std::string_view kJobPlace = "/job";
inline constexpr std::string_view kEnvironmentPlace = "/env";
inline constexpr std::string_view kTmpPlace = "/tmp";
inline constexpr std::string_view kScriptPlace = "/run/sheaf/script";
inline constexpr std::string_view kKitPlace = "/run/sheaf/kit";
inline constexpr std::string_view kKeeperPlace = "/run/sheaf/keeper";
inline constexpr std::string_view kClientPlace = "/run/sheaf/sheaf";
inline constexpr std::string_view kSocketPlace = "/run/sheaf/socket";
inline constexpr std::string_view kImagesPlace = "/run/images";
inline constexpr std::string_view kNodeFilePlace = "/run/sheaf/nodes";

struct Sandbox {
  Isolation isolation = Isolation::none;
  // The job's. It and all in it must belong to the step's account.
  std::string directory;
  bool network = false;
  std::vector<Mount> mounts;
  std::vector<std::string> secrets;  // Folders to hide even if they lie in one that is shown.
  std::string criu;                  // For a program that checkpoints transparently, if it may.

  // Without one, a step finds everything at the node's own paths, so its account must be able to
  // pass through the folders above them.
  [[nodiscard]] bool has_own_root() const { return isolation >= Isolation::user_namespaces; }

  // The paths that a step sees.
  [[nodiscard]] std::string seen(const Mount& mount) const {
    return has_own_root() ? mount.place : mount.source;
  }
  [[nodiscard]] std::string seen_directory() const {
    return seen({directory, std::string(kJobPlace)});
  }
};
BOOST_DESCRIBE_STRUCT(Sandbox, (), (isolation, directory, network, mounts, secrets, criu))

}  // namespace sheaf
