// disk.h: the room on a node's disks, and the porter's own files and folders there.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/posix.h"
#include "exec/protocol.h"

namespace sheaf::porter {

// The one that holds a path. If it does not say, it has no limit.
struct Disk {
  explicit Disk(const std::string& path);

  std::int64_t free = kNoLimit;
  std::int64_t size = kNoLimit;
  dev_t device = 0;
};

// A new folder that is the account's alone.
[[nodiscard]] Result<void> make_for(const std::optional<keeper::Account>& account,
                                    const std::string& path);

// Unlike replace_file, does not wait for the disk.
[[nodiscard]] Result<void> write_file(const std::string& path, std::string_view bytes);

}  // namespace sheaf::porter
