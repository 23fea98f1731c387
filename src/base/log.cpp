#include "base/log.h"

#include <unistd.h>

#include <tuple>

#include "base/posix.h"
#include "base/text.h"

namespace sheaf::log {

void line(std::string_view level, std::string_view message) {
  const std::string text =
      fmt::format("{} {}[{}] {}: {}\n", to_rfc3339(wall_clock()), program_invocation_short_name,
                  getpid(), level, printable(message));
  std::ignore = write_all(STDERR_FILENO, text, "the log");
}

}  // namespace sheaf::log
