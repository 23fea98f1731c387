// keyboard.h: how long ago somebody last used this machine's terminals, keys or mouse.
//
// No input is ever read. A terminal tells by its time of access. A device is only asked whether it
// has anything, and is then opened afresh.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/posix.h"

namespace sheaf::agent {

class Keyboard {
 public:
  // Both are patterns of paths.
  Keyboard(std::vector<std::string> terminals, std::vector<std::string> devices)
      : terminals_(std::move(terminals)), patterns_(std::move(devices)) {}

  // Leaves out the terminals of `ours`, at which the users of jobs type.
  [[nodiscard]] Duration terminals_idle(const std::set<std::string>& ours, Instant now) const;
  // A device that is new counts as just used. An error if one cannot be opened.
  [[nodiscard]] Result<Duration> devices_idle(Duration uptime);
  // It looks for some, and has never seen one: they may be hidden from it, as in a container.
  [[nodiscard]] bool lacks_devices() const { return !patterns_.empty() && !last_used_; }

 private:
  std::vector<std::string> terminals_;
  std::vector<std::string> patterns_;
  std::map<std::string, Fd> devices_;  // Closed for one that nobody types or points with.
  std::optional<Duration> last_used_;
};

// Of a machine that has nothing to be used by.
inline constexpr Seconds kNeverUsed = std::chrono::days{365};

// From what `loginctl show-seat` prints.
[[nodiscard]] Result<Duration> seat_idle(std::string_view shown, Duration uptime);

}  // namespace sheaf::agent
