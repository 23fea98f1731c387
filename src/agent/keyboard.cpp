#include "agent/keyboard.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/input.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"
#include "exec/kernel_files.h"

namespace sheaf::agent {
namespace {

std::set<std::string> paths_of(const std::vector<std::string>& patterns) {
  std::set<std::string> paths;
  for (const std::string& pattern : patterns) {
    glob_t found{};
    if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) == 0)
      paths.insert(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    globfree(&found);
  }
  return paths;
}

// An accelerometer has no keys or buttons, and never falls silent.
Result<Fd> open_device(const std::string& path) {
  Fd device = SHEAF_TRY(open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  unsigned long kinds = 0;
  const bool says = ioctl(device.get(), EVIOCGBIT(0, sizeof kinds), &kinds) >= 0;
  return says && (kinds & (1UL << EV_KEY)) == 0 ? Fd() : std::move(device);
}

}  // namespace

Duration Keyboard::terminals_idle(const std::set<std::string>& ours, Instant now) const {
  Duration idle = kNeverUsed;
  for (const std::string& path : paths_of(terminals_)) {
    struct stat facts{};
    if (ours.contains(path) || stat(path.c_str(), &facts) != 0) continue;
    idle = std::clamp(now - Instant{Seconds{facts.st_atim.tv_sec}}, Duration{}, idle);
  }
  return idle;
}

Result<Duration> Keyboard::devices_idle(Duration uptime) {
  const std::set<std::string> paths = paths_of(patterns_);
  std::erase_if(devices_, [&](const auto& entry) {
    pollfd interest{.fd = entry.second.get(), .events = POLLIN};
    return !paths.contains(entry.first) || poll(&interest, 1, 0) > 0;
  });
  for (const std::string& path : paths) {
    if (devices_.contains(path)) continue;
    Fd device = SHEAF_TRY(open_device(path));
    if (device) last_used_ = uptime;
    devices_.emplace(path, std::move(device));
  }
  return last_used_ ? uptime - *last_used_ : kNeverUsed;
}

Result<Duration> seat_idle(std::string_view shown, Duration uptime) {
  constexpr std::string_view kSince = "IdleSinceHintMonotonic=";
  if (has_word(shown, "IdleHint=no", '\n')) return Duration{};
  for (const std::string_view line : split(shown, '\n')) {
    const auto since = line.starts_with(kSince)
                           ? parse_integer<std::int64_t>(line.substr(kSince.size()))
                           : std::nullopt;
    if (since) return std::max(uptime - Duration{*since / 1000}, Duration{});
  }
  return invalid("logind does not say whether the seat is idle");
}

}  // namespace sheaf::agent
