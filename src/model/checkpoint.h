// checkpoint.h: how a job saves its work, and what its next attempt starts from.
//
// A portable attempt's checkpoint travels as a folder among its results. The job's home site puts
// that folder among the task's inputs, so it reaches any node, engine or peer as inputs do.
#pragma once

#include <boost/describe/class.hpp>
#include <csignal>
#include <string_view>

#include "base/time.h"
#include "model/tree.h"

namespace sheaf {

inline constexpr Seconds kLongestSave = std::chrono::hours{1};

struct Checkpointing {
  int signal = SIGTERM;
  Seconds every = std::chrono::minutes{30};  // Of running time. 0 for only before it is moved.
  Seconds grace{60};                         // In which to save.
  bool transparent = false;                  // By CRIU, in place of the signal.
  auto operator<=>(const Checkpointing&) const = default;
};
BOOST_DESCRIBE_STRUCT(Checkpointing, (), (signal, every, grace, transparent))

struct Resumption {
  Digest inputs;     // Of a portable task: its own, with its checkpoint.
  Duration spent{};  // Of its time limit, at a pace of 1.
  bool operator==(const Resumption&) const = default;
};
BOOST_DESCRIBE_STRUCT(Resumption, (), (inputs, spent))

namespace checkpoint {

// In the directory of a job that checkpoints transparently. Its processes' image is there, and is
// of the directory as it is now, for just as long as the second is.
inline constexpr std::string_view kCradleFolder = ".sheaf-cradle";
inline constexpr std::string_view kImageMark = ".sheaf-cradle/whole";

inline constexpr std::string_view kFolder = ".sheaf-checkpoint/";
inline constexpr std::string_view kFiles = ".sheaf-checkpoint/files/";  // As in its directory.
inline constexpr std::string_view kOutput = ".sheaf-checkpoint/output";
inline constexpr std::string_view kError = ".sheaf-checkpoint/error";
// How long the attempt had run, in milliseconds. Without it there is no checkpoint.
inline constexpr std::string_view kRunTime = ".sheaf-checkpoint/run-time";

[[nodiscard]] inline bool holds(const Entry& entry) { return entry.path.starts_with(kFolder); }

}  // namespace checkpoint
}  // namespace sheaf
