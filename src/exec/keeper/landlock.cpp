#include "exec/keeper/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "base/posix.h"
#include "base/text.h"
#include "exec/keeper/paths.h"

namespace sheaf::keeper {
namespace {

using Rights = std::uint64_t;

// The kernel's own layout and numbers, which are newer than most systems' headers.
struct RulesetAttributes {
  Rights files = 0;
  Rights network = 0;
  Rights scopes = 0;
};
constexpr Rights kTruncate = Rights{1} << 14;
constexpr Rights kDeviceIoctl = Rights{1} << 15;
constexpr Rights kConnectByPath = Rights{1} << 16;
constexpr Rights kScopeAbstractSockets = 1;
constexpr Rights kScopeSignals = 2;

constexpr Rights kEverything = (kConnectByPath << 1) - 1;
constexpr Rights kReading =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr Rights kOnFiles = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                            LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate | kDeviceIoctl |
                            kConnectByPath;

// Forbids whatever it names, except where that is allowed.
class Ruleset {
 public:
  explicit Ruleset(const RulesetAttributes& forbidden)
      : files_(forbidden.files),
        rules_(static_cast<int>(
            syscall(SYS_landlock_create_ruleset, &forbidden, sizeof forbidden, 0))) {}

  // False if the kernel does not know all that is named.
  explicit operator bool() const { return static_cast<bool>(rules_); }

  [[nodiscard]] bool allow(int fd, Rights rights) const {
    struct stat file{};
    if (fstat(fd, &file) != 0) return false;
    const landlock_path_beneath_attr rule{
        .allowed_access = rights & files_ & (S_ISDIR(file.st_mode) ? kEverything : kOnFiles),
        .parent_fd = fd};
    return syscall(SYS_landlock_add_rule, rules_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
  }

  [[nodiscard]] bool allow(const std::string& path, Rights rights) const {
    const Fd file(open(path.c_str(), O_PATH | O_CLOEXEC));
    return file && allow(file.get(), rights);
  }

  [[nodiscard]] bool enforce() const {
    return syscall(SYS_landlock_restrict_self, rules_.get(), 0) == 0;
  }

 private:
  Rights files_;
  Fd rules_;
};

// A rule can have no exceptions, so a folder with a secret in it is allowed entry by entry.
bool allow_all_but(const Ruleset& rules, const std::string& path, Rights rights,
                   const std::vector<std::string>& secrets) {
  const auto lies_within = [&](const std::string& one) {
    return part_within(path, one).has_value();
  };
  if (std::ranges::none_of(secrets, lies_within)) return rules.allow(path, rights);
  if (std::ranges::count(secrets, path) > 0) return true;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; entry != end;
       entry.increment(error)) {
    if (!entry->is_symlink(error)) allow_all_but(rules, entry->path(), rights, secrets);
  }
  return true;
}

}  // namespace

Result<NodeSockets> confine_to(const View& view) {
  constexpr Rights kScopes = kScopeAbstractSockets | kScopeSignals;
  Ruleset rules({.files = kEverything, .scopes = kScopes});
  const NodeSockets sockets = rules ? NodeSockets::hidden : NodeSockets::reachable;
  if (!rules) rules = Ruleset({.files = kEverything & ~kConnectByPath, .scopes = kScopes});
  if (!rules) return os_error("cannot use Landlock as of Linux 6.12");

  for (const Shown& shown : view.shown) {
    const Rights rights = shown.use == Shown::Use::read ? kReading : kEverything;
    if (!allow_all_but(rules, real_path(shown.source), rights, view.secrets) && !shown.optional) {
      return os_error("cannot show " + printable(shown.source) + " in the sandbox");
    }
  }
  // Landlock guards other processes' memory, environments and files there by itself.
  std::ignore = rules.allow("/proc", kReading);
  if (view.network) std::ignore = rules.allow("/etc/resolv.conf", kReading);  // It may be a link.
  // So that /dev/stdout and /dev/stderr can be opened.
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    std::ignore = rules.allow(stream, kOnFiles);
  if (!rules.enforce()) return os_error("cannot use Landlock");
  return sockets;
}

NodeSockets hide_abstract_sockets() {
  const Ruleset rules({.scopes = kScopeAbstractSockets});
  return rules && rules.enforce() ? NodeSockets::hidden : NodeSockets::reachable;
}

}  // namespace sheaf::keeper
