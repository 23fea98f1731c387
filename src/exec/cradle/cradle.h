// cradle.h: runs a program so that CRIU can save it, and bring it back on any node.
//
// An image comes from its user's storage, and says which user its processes are to be. So CRIU
// never has more rights than the job: it runs inside the sandbox, in namespaces that any account
// may make, where the program has the same uid, pids and clocks on every node.
//
//   keeper - the job's first process - the cradle's pid 1 -+- the program, or its restored self
//                                                          +- criu, now and then
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf::keeper {

inline constexpr uid_t kCradleId = 1000;  // The program's uid and gid.

// Its /tmp, at the top of the job's directory, so that no link of the job's lies on the way.
inline constexpr std::string_view kCradleTmp = ".sheaf-tmp";

// The keeper queues this for the first process, with a Nudge. It does nothing to one that is not
// yet listening.
inline constexpr int kNudgeSignal = SIGURG;

enum class Nudge : std::uint8_t {
  save = 1,     // Makes an image, marks it as whole, and holds the program still.
  save_or_die,  // The same, but if it cannot, the program is killed.
  go_on,        // Drops the image.
};

// Restores the image in the working directory, or else starts the command, and ends as that does.
// With no command it checks that CRIU works.
[[nodiscard]] Result<int> run_in_cradle(const std::string& criu,
                                        std::span<const std::string> command);

}  // namespace sheaf::keeper
